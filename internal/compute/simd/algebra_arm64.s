//go:build !purego

#include "neon_arm64.h"

TEXT ·gemvTNEON(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD rows+24(FP), R2
	MOVD stride+32(FP), R3
	LSL  $3, R3

step:
	MOVD weights_base+40(FP), R4
	MOVD weights_len+48(FP), R5
	MOVD R2, R6
	PEEK_V4(R0)

row:
	VLD1R.P 8(R4), [V16.D2]
	VLD1.P  (R6)(R3), [V0.D2, V1.D2, V2.D2, V3.D2]
	X4_WITH(FMLA_D, 16, 0, 4)
	REPEAT(row, R5, 1)
	STORE_V4(R0)
	ADD     $64, R2
	REPEAT(step, R1, 8)
	RET

TEXT ·dotNEON(SB), NOSPLIT, $0-40
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R1
	MOVD y+24(FP), R2
	ZERO4(16)

step:
	LOAD_V0(R0)
	LOAD_V4(R2)
	X4(FMLA_D, 0, 4, 16)
	REPEAT(step, R1, 8)
	FOLD4(FADD_D, FADDP_D, 16)
	FMOVD F16, sum+32(FP)
	RET

// HOLD_X keeps the BlockWidth values at R4 in V16 to V31.
#define HOLD_X \
	VLD1.P 64(R4), [V16.D2, V17.D2, V18.D2, V19.D2]; \
	VLD1.P 64(R4), [V20.D2, V21.D2, V22.D2, V23.D2]; \
	VLD1.P 64(R4), [V24.D2, V25.D2, V26.D2, V27.D2]; \
	VLD1   (R4), [V28.D2, V29.D2, V30.D2, V31.D2]

TEXT ·gemvNEON(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD rows+24(FP), R2
	MOVD stride+32(FP), R3
	MOVD x_base+40(FP), R4
	HOLD_X

row:
	MOVD    R2, R5
	LOAD_V0(R5); X4(FMUL_D, 16, 0, 4)
	LOAD_V0(R5); X4(FMLA_D, 20, 0, 4)
	LOAD_V0(R5); X4(FMLA_D, 24, 0, 4)
	LOAD_V0(R5); X4(FMLA_D, 28, 0, 4)
	FOLD4(FADD_D, FADDP_D, 4)
	FMOVD.P F4, 8(R0)
	ADD     R3<<3, R2
	REPEAT(row, R1, 1)
	RET

// V8 and V9 hold the row's a and b. R6 walks the row, and R7 walks y.
#define ADD_RANK2(x) PEEK_V0(R6); LOAD_V4(R7); X4_WITH(FMLA_D, 8, x, 0); X4_WITH(FMLA_D, 9, 4, 0); STORE_V0(R6)

TEXT ·rank2NEON(SB), NOSPLIT, $0-80
	MOVD rows+0(FP), R0
	MOVD stride+8(FP), R1
	MOVD a_base+16(FP), R2
	MOVD a_len+24(FP), R3
	MOVD x_base+40(FP), R4
	MOVD b+64(FP), R5
	HOLD_X

row:
	VLD1R.P 8(R2), [V8.D2]
	VLD1R.P 8(R5), [V9.D2]
	MOVD    R0, R6
	MOVD    y+72(FP), R7
	ADD_RANK2(16); ADD_RANK2(20); ADD_RANK2(24); ADD_RANK2(28)
	ADD     R1<<3, R0
	REPEAT(row, R3, 1)
	RET

// Two columns of the four rows go at a time.
TEXT ·transposeNEON(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R0
	MOVD dstStride+8(FP), R1
	MOVD src+16(FP), R4
	MOVD srcStride+24(FP), R2
	MOVD cols+32(FP), R3
	LSL  $3, R1
	ADD  R2<<3, R4, R5
	ADD  R2<<3, R5, R6
	ADD  R2<<3, R6, R7

step:
	FMOVQ.P 16(R4), F0
	FMOVQ.P 16(R5), F1
	FMOVQ.P 16(R6), F2
	FMOVQ.P 16(R7), F3
	ZIP1_D(1, 0, 4); ZIP1_D(3, 2, 5)
	ZIP2_D(1, 0, 6); ZIP2_D(3, 2, 7)
	VST1.P  [V4.D2, V5.D2], (R0)(R1)
	VST1.P  [V6.D2, V7.D2], (R0)(R1)
	REPEAT(step, R3, 2)
	RET

// R0 walks the low half of a group, and R3 the high half.
TEXT ·butterfliesNEON(SB), NOSPLIT, $0-32
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R1
	MOVD span+24(FP), R2

group:
	ADD  R2<<3, R0, R3
	MOVD R2, R4

step:
	PEEK_V0(R0)
	PEEK_V4(R3)
	X4(FADD_D, 4, 0, 8)
	X4(FSUB_D, 4, 0, 4)
	VST1.P [V8.D2, V9.D2, V10.D2, V11.D2], 64(R0)
	STORE_V4(R3)
	REPEAT(step, R4, 8)
	MOVD   R3, R0
	SUBS   R2<<1, R1
	BGT    group
	RET
