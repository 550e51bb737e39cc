//go:build !purego

#include "neon_arm64.h"

TEXT ·toFloat64NEON(SB), NOSPLIT, $0-32
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD x+24(FP), R2

step:
	VLD1.P 32(R2), [V4.S4, V5.S4]
	WIDEN8(4, 0)
	STORE_V0(R0)
	REPEAT(step, R1, 8)
	RET

TEXT ·toFloat32NEON(SB), NOSPLIT, $0-40
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD x+24(FP), R2
	MOVD ZR, R3
	MASK_WEIGHTS(R4)

step:
	LOAD_V4(R2)
	NARROW8(4, 8)
	VST1.P [V8.S4, V9.S4], 32(R0)
	WIDEN8(8, 0)
	X4(FCMEQ_D, 4, 0, 0)
	MASK16(R4)
	CMP    $0xffff, R4
	BNE    done
	ADD    $8, R3
	REPEAT(step, R1, 8)

done:
	MOVD R3, exact+32(FP)
	RET
