// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Programs that return at once: what is left is the cost of the tracepoints themselves. */

/* Without libbpf's headers, which need kernel types that these programs have no use for. */
#define SEC(name) __attribute__((section(name), used))

SEC("tp_btf/sys_enter")
int floor_enter(void *context)
{
	return 0;
}

SEC("tp_btf/sys_exit")
int floor_exit(void *context)
{
	return 0;
}

SEC("?raw_tp/io_uring_submit_req")
int floor_submit(void *context)
{
	return 0;
}

SEC("?raw_tp/io_uring_complete")
int floor_complete(void *context)
{
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
