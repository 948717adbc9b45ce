/*
 * A whole 32-bit program, which bench gates carries inside it. It times batches of getppid through
 * __kernel_vsyscall, writes each batch's ticks to standard output as 32 bits, and exits with 0.
 */
#include "arch/x86/gate32.h"

#define AT_SYSINFO 32
#define NR_EXIT 1
#define NR_WRITE 4
#define NR_GETPPID 64

	.code32
	.text
	.globl _start
_start:
	/* The auxiliary vector follows the arguments and the environment, which is empty. */
	mov (%esp), %eax
	lea 12(%esp,%eax,4), %esi
1:	lodsl
	mov %eax, %ecx
	lodsl
	test %ecx, %ecx
	jz fail
	cmp $AT_SYSINFO, %ecx
	jne 1b
	mov %eax, gate

	mov $NR_GETPPID, %eax
	int $0x80
	mov %eax, %ebx
	xor %edi, %edi
batch:
	lfence
	rdtsc
	lfence
	mov %eax, ticks(,%edi,4)
	mov $GATE32_CALLS, %esi
2:	mov $NR_GETPPID, %eax
	call *gate
	cmp %eax, %ebx
	jne fail
	dec %esi
	jnz 2b
	lfence
	rdtsc
	lfence
	sub ticks(,%edi,4), %eax
	mov %eax, ticks(,%edi,4)
	inc %edi
	cmp $GATE32_BATCHES, %edi
	jne batch

	mov $NR_WRITE, %eax
	mov $1, %ebx
	mov $ticks, %ecx
	mov $4 * GATE32_BATCHES, %edx
	int $0x80
	xor %ebx, %ebx
	jmp finish
fail:
	mov $1, %ebx
finish:
	mov $NR_EXIT, %eax
	int $0x80

	.bss
gate:	.skip 4
ticks:	.skip 4 * GATE32_BATCHES

	.section .note.GNU-stack, "", @progbits
