//go:build !purego

#include "neon_arm64.h"

// CENTER takes the values in V0 to V3. V16 to V19 sum the squares, and V20 to V23 keep the largest.
#define CENTER \
	LOAD_V4(R3);            \
	X4(FSUB_D, 4, 0, 0);    \
	STORE_V0(R0);           \
	X4(FMLA_D, 0, 0, 16);   \
	X4_UNARY(FABS_D, 0, 0); \
	X4(FMAXNM_D, 0, 20, 20)

TEXT ·center32NEON(SB), NOSPLIT, $0-56
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD x+24(FP), R2
	MOVD center+32(FP), R3
	ZERO8(16)

step:
	VLD1.P 32(R2), [V4.S4, V5.S4]
	WIDEN8(4, 0)
	CENTER
	REPEAT(step, R1, 8)
	FOLD4(FADD_D, FADDP_D, 16)
	FOLD4(FMAXNM_D, FMAXNMP_D, 20)
	FMOVD  F16, squares+40(FP)
	FMOVD  F20, maxAbs+48(FP)
	RET

TEXT ·center64NEON(SB), NOSPLIT, $0-56
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD x+24(FP), R2
	MOVD center+32(FP), R3
	ZERO8(16)

step:
	LOAD_V0(R2)
	CENTER
	REPEAT(step, R1, 8)
	FOLD4(FADD_D, FADDP_D, 16)
	FOLD4(FMAXNM_D, FMAXNMP_D, 20)
	FMOVD F16, squares+40(FP)
	FMOVD F20, maxAbs+48(FP)
	RET

TEXT ·quantizeNEON(SB), NOSPLIT, $0-56
	MOVD  dst_base+0(FP), R0
	MOVD  dst_len+8(FP), R1
	MOVD  x+24(FP), R2
	FMOVD factor+32(FP), F24
	VDUP  V24.D[0], V24.D2
	ZERO8(16)

step:
	LOAD_V0(R2)
	X4_WITH(FMUL_D, 24, 0, 0)
	X4_UNARY(FRINTN_D, 0, 4)
	X4(FSUB_D, 4, 0, 0)
	X4(FMLA_D, 4, 4, 16)
	X4(FMLA_D, 0, 0, 20)
	X4_UNARY(FCVTZS_D, 4, 4)
	UZP1_S(5, 4, 4)
	UZP1_S(7, 6, 6)
	VUZP1   V6.H8, V4.H8, V4.H8
	FMOVQ.P F4, 16(R0)
	REPEAT(step, R1, 8)
	FOLD4(FADD_D, FADDP_D, 16)
	FOLD4(FADD_D, FADDP_D, 20)
	FMOVD   F16, squares+40(FP)
	FMOVD   F20, squaredError+48(FP)
	RET
