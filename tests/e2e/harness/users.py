"""Pieces of script after which `syscall-split` runs as nobody, with chosen capabilities."""

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


def as_nobody(*capabilities: str, by_file: bool = False) -> str:
    """Capabilities are named as in `bpf`. They are ambient, or with `by_file` given by setcap."""
    grant = flags = ""
    if by_file:
        grant = f"setcap {','.join(f'cap_{name}' for name in capabilities)}=p bin/tool"
    elif capabilities:
        names = ",".join(f"+{name}" for name in capabilities)
        flags = f"--inh-caps {names} --ambient-caps {names}"
    # Copies, since nobody may not be able to reach the checkout.
    return f"""
        mkdir -p bin out
        cp "$(command -v syscall-split)" bin/tool
        cp "$(command -v scenario)" bin
        printf '#!/bin/sh\\nexec %s "$@"\\n' "{NOBODY} {flags} $PWD/bin/tool" >bin/syscall-split
        chmod 755 . bin bin/*
        chmod 777 out
        {grant}
        PATH=$PWD/bin:$PATH
        hash -r
    """
