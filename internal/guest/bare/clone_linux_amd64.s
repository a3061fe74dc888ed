#include "textflag.h"

// func clone(trap, a0, a1, a2 uintptr) int
TEXT ·clone(SB),NOSPLIT,$0-40
	MOVQ	trap+0(FP), AX
	MOVQ	a0+8(FP), DI
	MOVQ	a1+16(FP), SI
	MOVQ	a2+24(FP), DX
	XORQ	R10, R10
	XORQ	R8, R8
	SYSCALL
	TESTQ	AX, AX
	JEQ	child
	MOVQ	AX, ret+32(FP)
	RET
child:
	// The stack is a new one. Called directly, its frames would count against the parent's.
	MOVQ	$·childMain(SB), AX
	CALL	AX
	INT	$3
