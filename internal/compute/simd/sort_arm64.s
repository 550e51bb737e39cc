//go:build !purego

#include "neon_arm64.h"

// ORDER_D and ORDER_S leave the lesser of Va and Vb in Va, and the greater in Vb. Their last word is a move.
#define ORDER_D(a, b) FMINNM_D(a, b, 8); FMAXNM_D(a, b, b); OP3(0x4ea01c00, 8, 8, a)
#define ORDER_S(a, b) FMIN_S(a, b, 8); FMAX_S(a, b, b); OP3(0x4ea01c00, 8, 8, a)

// SORT_NETWORK runs the whole network of 19 pairs for any ordering, on 16 bytes of a row at a time. R5 is the offset
// from a group to its high half's first row, and R6 is added to that position after each row.
#define SORT_NETWORK(ORDER) \
	MOVD x+0(FP), R0; \
	MOVD span+8(FP), R1; \
	MOVD groups+16(FP), R2; \
	MOVD ordering+24(FP), R3; \
	LSL  $6, R1, R4; \
	LSL $2, R4, R5; \
	MOVD ZR, R6; \
	CMP $const_twoRuns, R3; \
	BNE group; \
	ADD R4, R5; \
	SUB $64, R5; \
	MOVD $-128, R6; \
group: \
	MOVD R0, R7; \
	ADD  R5, R0, R8; \
	MOVD R1, R9; \
row: \
	MOVD $4, R10; \
lanes: \
	MOVD   R7, R11; \
	MOVD   R8, R12; \
	VLD1.P (R11)(R4), [V0.D2]; \
	VLD1.P (R11)(R4), [V1.D2]; \
	VLD1.P (R11)(R4), [V2.D2]; \
	VLD1   (R11), [V3.D2]; \
	VLD1.P (R12)(R4), [V4.D2]; \
	VLD1.P (R12)(R4), [V5.D2]; \
	VLD1.P (R12)(R4), [V6.D2]; \
	VLD1   (R12), [V7.D2]; \
	ORDER(0, 1); ORDER(2, 3); ORDER(4, 5); ORDER(6, 7); \
	ORDER(0, 2); ORDER(1, 3); ORDER(4, 6); ORDER(5, 7); ORDER(1, 2); ORDER(5, 6); \
	ORDER(0, 4); ORDER(1, 5); ORDER(2, 6); ORDER(3, 7); ORDER(2, 4); ORDER(3, 5); \
	ORDER(1, 2); ORDER(3, 4); ORDER(5, 6); \
	MOVD   R7, R11; \
	MOVD   R8, R12; \
	VST1.P [V0.D2], (R11)(R4); \
	VST1.P [V1.D2], (R11)(R4); \
	VST1.P [V2.D2], (R11)(R4); \
	VST1   [V3.D2], (R11); \
	VST1.P [V4.D2], (R12)(R4); \
	VST1.P [V5.D2], (R12)(R4); \
	VST1.P [V6.D2], (R12)(R4); \
	VST1   [V7.D2], (R12); \
	ADD    $16, R7; \
	ADD    $16, R8; \
	REPEAT(lanes, R10, 1); \
	ADD    R6, R8; \
	REPEAT(row, R9, 1); \
	ADD    R4<<3, R0; \
	REPEAT(group, R2, 1); \
	RET

TEXT ·sortNetwork8NEON(SB), NOSPLIT, $0-32
	SORT_NETWORK(ORDER_D)

TEXT ·sortNetwork8Float32NEON(SB), NOSPLIT, $0-32
	SORT_NETWORK(ORDER_S)
