//go:build !purego

#include "neon_arm64.h"

// Eight columns at a time: V16 to V19 hold the nearest values, V20 to V23 the second ones, and V24 to V27 the indices.
TEXT ·findNearestTwoNEON(SB), NOSPLIT, $0-40
	MOVD result+0(FP), R0
	MOVD values+8(FP), R1
	MOVD $const_Float32PanelWidth, R2
	MOVD $(8*const_Float32PanelWidth), R3
	MOVD $0x7ff0000000000000, R4
	MOVD $0x3ff0000000000000, R5
	VDUP R4, V31.D2
	VDUP R5, V30.D2

columns:
	MOVD R1, R6
	MOVD offsets_base+16(FP), R7
	MOVD offsets_len+24(FP), R8
	ZERO4(24)
	ZERO(29)
	X4_WITH(FADD_D, 31, 24, 16)
	X4_WITH(FADD_D, 31, 24, 20)

row:
	VLD1.P  (R6)(R3), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1R.P 8(R7), [V28.D2]
	X4_WITH(FADD_D, 28, 0, 0)
	X4(FCMGE_D, 16, 0, 4)
	VBIF    V4.B16, V29.B16, V24.B16
	VBIF    V5.B16, V29.B16, V25.B16
	VBIF    V6.B16, V29.B16, V26.B16
	VBIF    V7.B16, V29.B16, V27.B16
	X4(FMAXNM_D, 16, 0, 4)
	X4(FMINNM_D, 4, 20, 20)
	X4(FMINNM_D, 0, 16, 16)
	FADD_D(30, 29, 29)
	REPEAT(row, R8, 1)

	MOVD   R0, R6
	VST1.P [V16.D2, V17.D2, V18.D2, V19.D2], (R6)(R3)
	VST1.P [V20.D2, V21.D2, V22.D2, V23.D2], (R6)(R3)
	VST1   [V24.D2, V25.D2, V26.D2, V27.D2], (R6)
	ADD    $64, R0
	ADD    $64, R1
	REPEAT(columns, R2, 8)
	RET
