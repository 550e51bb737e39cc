//go:build !purego

#include "neon_arm64.h"

// V28, V29 and V30 hold the row's base, scale and radius. Columns go 16 at a time.
TEXT ·filterByLowerBoundNEON(SB), NOSPLIT, $0-80
	MOVD masks+0(FP), R0
	MOVD dots+8(FP), R1
	MOVD rows+16(FP), R2
	MOVD rowBase+24(FP), R3
	MOVD rowScale+32(FP), R4
	MOVD rowRadius+40(FP), R5
	MASK_WEIGHTS(R10)

row:
	VLD1R.P 4(R3), [V28.S4]
	VLD1R.P 4(R4), [V29.S4]
	VLD1R.P 4(R5), [V30.S4]
	MOVD    cols+48(FP), R6
	MOVD    colBase+56(FP), R7
	MOVD    colScale+64(FP), R8
	MOVD    colRadius+72(FP), R9

step:
	VLD1.P 64(R7), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R1), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R8), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1.P 64(R9), [V12.S4, V13.S4, V14.S4, V15.S4]
	X4_UNARY(SCVTF_S, 4, 4)
	X4(FMUL_S, 8, 4, 4)
	X4_WITH(FADD_S, 28, 0, 0)
	X4_WITH(FMLS_S, 29, 4, 0)
	X4_WITH(FMAX_S, 30, 12, 12)
	X4(FCMGT_S, 12, 0, 0)
	MASK16(R10)
	MVN    R10, R10
	MOVH.P R10, 2(R0)
	REPEAT(step, R6, 16)
	REPEAT(row, R2, 1)
	RET

// SINK leaves the lesser of low and bound in low, and the greater in rest.
#define SINK(low, bound, rest) FMAX_S(bound, low, rest); FMIN_S(bound, low, low)

// Four columns at a time go down the rows, with their smallest bounds sorted in V16 to V23.
TEXT ·kthLowerBoundNEON(SB), NOSPLIT, $0-64
	MOVD dots+0(FP), R0
	MOVD cols+32(FP), R4
	MOVD colBase+40(FP), R5
	MOVD colScale+48(FP), R6
	MOVD out+56(FP), R7
	LSL  $2, R4, R8
	MOVD $0x7f800000, R9 // +∞

columns:
	VDUP    R9, V16.S4
	VDUP    R9, V17.S4
	VDUP    R9, V18.S4
	VDUP    R9, V19.S4
	VDUP    R9, V20.S4
	VDUP    R9, V21.S4
	VDUP    R9, V22.S4
	VDUP    R9, V23.S4
	FMOVQ.P 16(R5), F4
	FMOVQ.P 16(R6), F5
	MOVD    rows+8(FP), R1
	MOVD    rowBase+16(FP), R2
	MOVD    rowScale+24(FP), R3
	MOVD    R0, R10

row:
	VLD1R.P 4(R2), [V0.S4]
	VLD1R.P 4(R3), [V1.S4]
	VLD1.P  (R10)(R8), [V2.S4]
	SCVTF_S(2, 2)
	FMUL_S(5, 2, 2)
	FADD_S(4, 0, 0)
	FMLS_S(1, 2, 0)
	SINK(16, 0, 1); SINK(17, 1, 0); SINK(18, 0, 1); SINK(19, 1, 0)
	SINK(20, 0, 1); SINK(21, 1, 0); SINK(22, 0, 1); SINK(23, 1, 0)
	REPEAT(row, R1, 1)
	FMOVQ.P F23, 16(R7)
	ADD     $16, R0
	REPEAT(columns, R4, 4)
	RET
