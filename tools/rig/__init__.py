"""Debian's kernels under QEMU with our build inside, for tools/guest and the end-to-end tests."""
