//go:build !purego

#include "neon_arm64.h"

// TO_FLOATS turns the eight int32 of V8 and V9 into the float64 of V0 to V3.
#define TO_FLOATS SXTL_S(8, 0); SXTL2_S(8, 1); SXTL_S(9, 2); SXTL2_S(9, 3); X4_UNARY(SCVTF_D, 0, 0)

TEXT ·dequantizeNEON(SB), NOSPLIT, $0-64
	MOVD  dst_base+0(FP), R0
	MOVD  dst_len+8(FP), R1
	MOVD  dots+24(FP), R2
	MOVD  scales+32(FP), R3
	MOVD  terms+40(FP), R4
	FMOVD scale+48(FP), F16
	FMOVD term+56(FP), F17
	VDUP  V16.D[0], V16.D2
	VDUP  V17.D[0], V17.D2

step:
	VLD1.P 32(R2), [V8.S4, V9.S4]
	TO_FLOATS
	LOAD_V4(R3)
	X4(FMUL_D, 4, 0, 0)
	LOAD_V4(R4)
	X4_WITH(FADD_D, 17, 4, 4)
	X4_WITH(FMLA_D, 16, 0, 4)
	STORE_V4(R0)
	REPEAT(step, R1, 8)
	RET

TEXT ·cubeNEON(SB), NOSPLIT, $0-24
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R1

step:
	PEEK_V0(R0)
	X4(FMUL_D, 0, 0, 4)
	X4(FMUL_D, 0, 4, 4)
	STORE_V4(R0)
	REPEAT(step, R1, 8)
	RET

TEXT ·accumulateMomentsNEON(SB), NOSPLIT, $0-48
	MOVD totals_base+0(FP), R0
	MOVD totals_len+8(FP), R1
	MOVD x+24(FP), R2
	ZERO8(16)

step:
	LOAD_V0(R2)
	X4(FADD_D, 0, 16, 16)
	X4(FMLA_D, 0, 0, 20)
	PEEK_V4(R0)
	X4(FADD_D, 0, 4, 4)
	STORE_V4(R0)
	REPEAT(step, R1, 8)
	FOLD4(FADD_D, FADDP_D, 16)
	FOLD4(FADD_D, FADDP_D, 20)
	FMOVD F16, sum+32(FP)
	FMOVD F20, squares+40(FP)
	RET

// SIGN multiplies the dots by the next four signs.
#define SIGN(dots) FMOVS.P 4(R3), F10; SXTL_B(10, 10); SXTL_H(10, 10); MUL_S(10, dots, dots)

TEXT ·addSignedNEON(SB), NOSPLIT, $0-48
	MOVD  totals_base+0(FP), R0
	MOVD  totals_len+8(FP), R1
	MOVD  dots+24(FP), R2
	MOVD  signs+32(FP), R3
	FMOVD scale+40(FP), F16
	VDUP  V16.D[0], V16.D2

step:
	VLD1.P 32(R2), [V8.S4, V9.S4]
	SIGN(8)
	SIGN(9)
	TO_FLOATS
	PEEK_V4(R0)
	X4_WITH(FMLA_D, 16, 0, 4)
	STORE_V4(R0)
	REPEAT(step, R1, 8)
	RET

TEXT ·affineNEON(SB), NOSPLIT, $0-56
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD x+24(FP), R2
	MOVD slopes+32(FP), R3
	MOVD terms+40(FP), R4
	MOVD $0x7ff0000000000000, R5 // +∞
	VDUP R5, V16.D2
	VDUP R5, V17.D2
	VDUP R5, V18.D2
	VDUP R5, V19.D2

step:
	LOAD_V0(R2)
	VLD1.P 64(R3), [V8.D2, V9.D2, V10.D2, V11.D2]
	LOAD_V4(R4)
	X4(FMLA_D, 8, 0, 4)
	STORE_V4(R0)
	X4(FMINNM_D, 4, 16, 16)
	REPEAT(step, R1, 8)
	FOLD4(FMINNM_D, FMINNMP_D, 16)
	FMOVD  F16, minimum+48(FP)
	RET

TEXT ·addWeightedResidualsNEON(SB), NOSPLIT, $0-56
	MOVD  totals_base+0(FP), R0
	MOVD  totals_len+8(FP), R1
	MOVD  weights+24(FP), R2
	MOVD  x+32(FP), R3
	MOVD  terms+40(FP), R4
	FMOVD weight+48(FP), F16
	VDUP  V16.D[0], V16.D2

step:
	LOAD_V0(R2)
	X4_WITH(FMUL_D, 16, 0, 8)
	LOAD_V0(R3)
	LOAD_V4(R4)
	X4(FSUB_D, 4, 0, 0)
	PEEK_V4(R0)
	X4(FMLA_D, 8, 0, 4)
	STORE_V4(R0)
	REPEAT(step, R1, 8)
	RET
