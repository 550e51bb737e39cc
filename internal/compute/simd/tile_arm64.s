//go:build !purego

#include "neon_arm64.h"

// Both tiles take six rows at a time, in R8 to R13, with four vectors of sums
// for each in V8 to V31. R14 walks the panel, and R15 counts down the depth.
#define BEGIN_ROWS \
	MOVD R0, R8;       \
	ADD  R1, R8, R9;   \
	ADD  R1, R9, R10;  \
	ADD  R1, R10, R11; \
	ADD  R1, R11, R12; \
	ADD  R1, R12, R13; \
	ADD  R1, R13, R0;  \
	MOVD R3, R14;      \
	MOVD R4, R15;      \
	ZERO8(8); ZERO8(16); ZERO8(24)

// V0 to V3 hold zeros, unless R7 says to add to what is there.
#define STORE_ROW(PLUS, sums) \
	CBZ    R7, 2(PC);                          \
	VLD1   (R5), [V0.D2, V1.D2, V2.D2, V3.D2]; \
	X4(PLUS, sums, 0, 4);                      \
	VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], (R5)(R6)

#define STORE_ROWS(PLUS) \
	ZERO4(0); \
	STORE_ROW(PLUS, 8); STORE_ROW(PLUS, 12); STORE_ROW(PLUS, 16); \
	STORE_ROW(PLUS, 20); STORE_ROW(PLUS, 24); STORE_ROW(PLUS, 28)

#define FLOAT_ROW(row, x, sums) \
	FMOVD.P 8(row), F(x); \
	FMLA_D_BY(x, 0, 0, sums); FMLA_D_BY(x, 0, 1, sums+1); FMLA_D_BY(x, 0, 2, sums+2); FMLA_D_BY(x, 0, 3, sums+3)

TEXT ·float64TileNEON(SB), NOSPLIT, $0-57
	MOVD  a+0(FP), R0
	MOVD  strideA+8(FP), R1
	MOVD  rows+16(FP), R2
	MOVD  panel+24(FP), R3
	MOVD  depth+32(FP), R4
	MOVD  out+40(FP), R5
	MOVD  strideOut+48(FP), R6
	MOVBU add+56(FP), R7
	LSL   $3, R1
	LSL   $3, R6

band:
	BEGIN_ROWS

step:
	LOAD_V0(R14)
	FLOAT_ROW(R8, 4, 8)
	FLOAT_ROW(R9, 5, 12)
	FLOAT_ROW(R10, 6, 16)
	FLOAT_ROW(R11, 7, 20)
	FLOAT_ROW(R12, 4, 24)
	FLOAT_ROW(R13, 5, 28)
	REPEAT(step, R15, 1)
	STORE_ROWS(FADD_D)
	REPEAT(band, R2, 6)
	RET

// VLD2 has put the first halves of the panel's pairs in V0 and V2, and the second in V1 and V3.
#define HALF_PAIR(x, half, sums) \
	SMLAL_BY(x, half, half, sums);     SMLAL2_BY(x, half, half, sums+1); \
	SMLAL_BY(x, half, half+2, sums+2); SMLAL2_BY(x, half, half+2, sums+3)

#define INT_ROW(row, x, sums) FMOVS.P 4(row), F(x); HALF_PAIR(x, 0, sums); HALF_PAIR(x, 1, sums)

TEXT ·int16TileNEON(SB), NOSPLIT, $0-57
	MOVD  a+0(FP), R0
	MOVD  strideA+8(FP), R1
	MOVD  rows+16(FP), R2
	MOVD  panel+24(FP), R3
	MOVD  depth+32(FP), R4
	MOVD  out+40(FP), R5
	MOVD  strideOut+48(FP), R6
	MOVBU add+56(FP), R7
	LSL   $1, R1
	LSL   $2, R6

band:
	BEGIN_ROWS

step:
	VLD2.P 32(R14), [V0.H8, V1.H8]
	VLD2.P 32(R14), [V2.H8, V3.H8]
	INT_ROW(R8, 4, 8)
	INT_ROW(R9, 5, 12)
	INT_ROW(R10, 6, 16)
	INT_ROW(R11, 7, 20)
	INT_ROW(R12, 4, 24)
	INT_ROW(R13, 5, 28)
	REPEAT(step, R15, 2)
	STORE_ROWS(ADD_S)
	REPEAT(band, R2, 6)
	RET

// Four pairs from each of four rows become four rows of the panel, at R6.
#define TURN_SQUARE \
	VLD1.P (R5)(R3), [V0.S4];      \
	VLD1.P (R5)(R3), [V1.S4];      \
	VLD1.P (R5)(R3), [V2.S4];      \
	VLD1.P (R5)(R3), [V3.S4];      \
	VZIP1  V1.S4, V0.S4, V4.S4;    \
	VZIP2  V1.S4, V0.S4, V5.S4;    \
	VZIP1  V3.S4, V2.S4, V6.S4;    \
	VZIP2  V3.S4, V2.S4, V7.S4;    \
	ZIP1_D(6, 4, 0); ZIP2_D(6, 4, 1); ZIP1_D(7, 5, 2); ZIP2_D(7, 5, 3); \
	VST1.P [V0.S4], (R6)(R1);      \
	VST1.P [V1.S4], (R6)(R1);      \
	VST1.P [V2.S4], (R6)(R1);      \
	VST1.P [V3.S4], (R6)(R1)

TEXT ·transposePairsNEON(SB), NOSPLIT, $0-40
	MOVD panel+0(FP), R0
	MOVD cols+8(FP), R1
	MOVD rows+16(FP), R2
	MOVD stride+24(FP), R3
	MOVD depth+32(FP), R4
	LSL  $2, R1
	LSL  $2, R3

step:
	MOVD R2, R5
	MOVD R0, R6
	TURN_SQUARE
	ADD  $16, R0, R6
	TURN_SQUARE
	ADD  R1<<2, R0
	ADD  $16, R2
	REPEAT(step, R4, 4)
	RET

// The sparse tile multiplies four rows (R8 to R11, loaded into V0 to V3) by four
// columns (R12 to R15) at a time, with each column's sums in four of V16 to V31.
#define FIND_COLUMN(at, column) MOVW at(R6), column; MOVD (R4)(column<<3), column

#define COLUMN(column, y, sums) FMOVQ.P 16(column), F(y); X4_WITH(SMLAL, y, 0, sums); X4_WITH(SMLAL2, y, 0, sums)

#define STORE_COLUMN(at, sums) \
	ADDP_S(sums+1, sums, 0); ADDP_S(sums+3, sums+2, 1); ADDP_S(1, 0, 0); \
	MOVW   at(R6), R12;         \
	ADD    R12<<2, R0, R12;     \
	VST1.P V0.S[0], (R12)(R1);  \
	VST1.P V0.S[1], (R12)(R1);  \
	VST1.P V0.S[2], (R12)(R1);  \
	VST1   V0.S[3], (R12)

TEXT ·sparseInt16TileNEON(SB), NOSPLIT, $0-72
	MOVD out+0(FP), R0
	MOVD strideOut+8(FP), R1
	MOVD rows+16(FP), R2
	MOVD prefetch+24(FP), R3
	MOVD columns+32(FP), R4
	MOVD indices_base+48(FP), R6
	MOVD indices_len+56(FP), R7
	LSL  $2, R1
	MOVD ZR, R19

group:
	MOVD depth+40(FP), R5
	LDP  (R2), (R8, R9)
	LDP  16(R2), (R10, R11)
	FIND_COLUMN(0, R12)
	FIND_COLUMN(4, R13)
	FIND_COLUMN(8, R14)
	FIND_COLUMN(12, R15)
	ZERO8(16); ZERO8(24)

	// Each group of indices prefetches the next of the eight half rows.
	MOVD (R3)(R19<<3), R20
	ADD  $1, R19
	AND  $7, R19

step:
	FMOVQ.P 16(R8), F0
	FMOVQ.P 16(R9), F1
	FMOVQ.P 16(R10), F2
	FMOVQ.P 16(R11), F3
	COLUMN(R12, 4, 16)
	COLUMN(R13, 5, 20)
	COLUMN(R14, 6, 24)
	COLUMN(R15, 7, 28)
	PRFM    (R20), PLDL2KEEP
	ADD     $8, R20
	REPEAT(step, R5, 8)
	STORE_COLUMN(0, 16)
	STORE_COLUMN(4, 20)
	STORE_COLUMN(8, 24)
	STORE_COLUMN(12, 28)
	ADD     $16, R6
	REPEAT(group, R7, 4)
	RET
