#include "textflag.h"

// func clone(trap, a0, a1, a2 uintptr) int
TEXT ·clone(SB),NOSPLIT,$0-40
	MOVD	trap+0(FP), R8
	MOVD	a0+8(FP), R0
	MOVD	a1+16(FP), R1
	MOVD	a2+24(FP), R2
	MOVD	ZR, R3
	MOVD	ZR, R4
	SVC
	CBZ	R0, child
	MOVD	R0, ret+32(FP)
	RET
child:
	// The stack is a new one. Called directly, its frames would count against the parent's.
	MOVD	$·childMain(SB), R0
	CALL	(R0)
	UNDEF
