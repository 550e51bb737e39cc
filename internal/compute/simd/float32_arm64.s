//go:build !purego

#include "neon_arm64.h"

// The tile is 8 rows of 12 sums, in V8 to V31. V0 and V1 hold a's values, and V2 to V4 b's.
#define ROW(a, lane, sums) FMLA_S_BY(a, lane, 2, sums); FMLA_S_BY(a, lane, 3, sums+1); FMLA_S_BY(a, lane, 4, sums+2)
#define FOUR_ROWS(a, sums) ROW(a, 0, sums); ROW(a, 1, sums+3); ROW(a, 2, sums+6); ROW(a, 3, sums+9)

#define ADD_FOUR(at, sums) \
	FLDPQ at(R0), (F0, F1); \
	FCVTL(sums, 2); FCVTL2(sums, 3); FADD_D(2, 0, 0); FADD_D(3, 1, 1); \
	FSTPQ (F0, F1), at(R0)

#define ADD_ROW(sums) ADD_FOUR(0, sums); ADD_FOUR(32, sums+1); ADD_FOUR(64, sums+2); ADD R1<<3, R0

TEXT ·addOuterProductsNEON(SB), NOSPLIT, $0-40
	MOVD out+0(FP), R0
	MOVD stride+8(FP), R1
	MOVD a+16(FP), R2
	MOVD b+24(FP), R3
	MOVD depth+32(FP), R4
	MOVD $(4*const_Float32PanelWidth), R5
	ZERO8(8); ZERO8(16); ZERO8(24)

step:
	VLD1.P (R2)(R5), [V0.S4, V1.S4]
	VLD1.P (R3)(R5), [V2.S4, V3.S4, V4.S4]
	FOUR_ROWS(0, 8)
	FOUR_ROWS(1, 20)
	REPEAT(step, R4, 1)
	ADD_ROW(8); ADD_ROW(11); ADD_ROW(14); ADD_ROW(17)
	ADD_ROW(20); ADD_ROW(23); ADD_ROW(26); ADD_ROW(29)
	RET

TEXT ·packFloat32NEON(SB), NOSPLIT, $0-56
	MOVD panels+0(FP), R0
	MOVD stride+8(FP), R1
	MOVD x_base+16(FP), R2
	MOVD x_len+24(FP), R3
	MOVD sums+40(FP), R4
	MOVD squares+48(FP), R5

panel:
	MOVD R0, R6
	MOVD $const_Float32PanelWidth, R7

step:
	LOAD_V0(R2)
	NARROW8(0, 8)
	VST1.P [V8.S4, V9.S4], 32(R6)
	PEEK_V4(R4)
	X4(FADD_D, 0, 4, 4)
	STORE_V4(R4)
	PEEK_V4(R5)
	X4(FMLA_D, 0, 0, 4)
	STORE_V4(R5)
	REPEAT(step, R7, 8)
	ADD    R1<<2, R0
	REPEAT(panel, R3, const_Float32PanelWidth)
	RET
