//go:build !purego

#include "neon_arm64.h"

// Nothing here is fused, and every sum runs in column order, as in the reference implementations.

// The panel's 32 sums are in V8 to V23. Each macro takes eight of them.
#define ADD_SQUARES(sums) X4(FMUL_D, 0, 0, 0); X4(FADD_D, 0, sums, sums)

// V24 holds the row's coordinate.
#define TO_POINT(sums) \
	LOAD_V0(R8);               \
	X4_WITH(FSUB_D, 24, 0, 0); \
	ADD_SQUARES(sums)

// V24 and V25 hold the box's low and high.
#define TO_BOX(sums) \
	LOAD_V4(R1);                 \
	X4_WITH(FMAXNM_D, 24, 4, 0); \
	X4_WITH(FMINNM_D, 25, 0, 0); \
	X4(FSUB_D, 4, 0, 0);         \
	ADD_SQUARES(sums)

// WITHIN compares eight sums with the radii in V4 to V7, for MASK16.
#define WITHIN(sums, d) X4(FCMGE_D, sums, 4, 4); UZP1_S(5, 4, d); UZP1_S(7, 6, d+1)

// MASK32 leaves the mask of all sums in R10. RADII loads the next eight radii.
#define MASK32(RADII) \
	RADII; WITHIN(8, 0);  RADII; WITHIN(12, 2); MASK16(R10); \
	RADII; WITHIN(16, 0); RADII; WITHIN(20, 2); MASK16(R11); \
	ORR R11<<16, R10

#define ROW_REACH    VDUP R9, V4.D2; VDUP R9, V5.D2; VDUP R9, V6.D2; VDUP R9, V7.D2
#define LANE_RADII LOAD_V4(R3)

TEXT ·squaredDistancesNEON(SB), NOSPLIT, $0-56
	MOVD  out+0(FP), R0
	MOVD  masks+8(FP), R1
	MOVWU selected+16(FP), R2
	MOVD  rows+24(FP), R3
	MOVD  radius+48(FP), R4
	MASK_WEIGHTS(R10)

row:
	// R5 is the lowest selected row, and R7 walks it.
	RBIT R2, R5
	CLZ  R5, R5
	MOVD depth+40(FP), R6
	MUL  R5, R6, R7
	ADD  R7<<3, R3, R7
	MOVD panel+32(FP), R8
	ZERO8(8); ZERO8(16)

step:
	VLD1R.P 8(R7), [V24.D2]
	TO_POINT(8); TO_POINT(12); TO_POINT(16); TO_POINT(20)
	REPEAT(step, R6, 1)
	ADD     R5<<8, R0, R7
	VST1.P  [V8.D2, V9.D2, V10.D2, V11.D2], 64(R7)
	VST1.P  [V12.D2, V13.D2, V14.D2, V15.D2], 64(R7)
	VST1.P  [V16.D2, V17.D2, V18.D2, V19.D2], 64(R7)
	VST1    [V20.D2, V21.D2, V22.D2, V23.D2], (R7)
	MOVD    (R4)(R5<<3), R9
	MASK32(ROW_REACH)
	MOVW    R10, (R1)(R5<<2)
	SUB     $1, R2, R5
	ANDS    R5, R2
	BNE     row
	RET

TEXT ·boxWithinRadiusNEON(SB), NOSPLIT, $0-36
	MOVD box+0(FP), R0
	MOVD panel+8(FP), R1
	MOVD depth+16(FP), R2
	MOVD radius+24(FP), R3
	MASK_WEIGHTS(R10)
	ZERO8(8); ZERO8(16)

step:
	VLD2R.P 16(R0), [V24.D2, V25.D2]
	TO_BOX(8); TO_BOX(12); TO_BOX(16); TO_BOX(20)
	REPEAT(step, R2, 1)
	MASK32(LANE_RADII)
	MOVW    R10, ret+32(FP)
	RET

// The pair kernels have the rows in R4 to R11, and a sum in each lane of V16 and V17.
#define BEGIN_PAIRS \
	LDP (R1), (R4, R5);     \
	LDP 16(R1), (R6, R7);   \
	LDP 32(R1), (R8, R9);   \
	LDP 48(R1), (R10, R11); \
	ZERO(16); ZERO(17)

// The pairs' first rows go to V0 to V3, and their second rows to V4 to V7.
#define LOAD_PAIRS \
	FMOVQ.P 16(R4), F0;  FMOVQ.P 16(R5), F4; \
	FMOVQ.P 16(R6), F1;  FMOVQ.P 16(R7), F5; \
	FMOVQ.P 16(R8), F2;  FMOVQ.P 16(R9), F6; \
	FMOVQ.P 16(R10), F3; FMOVQ.P 16(R11), F7

// TWO_COLUMNS adds the squares of x − y, first from the low lanes and then from the high.
#define TWO_COLUMNS(x, y) \
	X4(FSUB_D, y, x, x); X4(FMUL_D, x, x, x); \
	ZIP1_D(x+1, x, y);   ZIP1_D(x+3, x+2, y+1); FADD_D(y, 16, 16);   FADD_D(y+1, 17, 17); \
	ZIP2_D(x+1, x, y+2); ZIP2_D(x+3, x+2, y+3); FADD_D(y+2, 16, 16); FADD_D(y+3, 17, 17)

TEXT ·pairDistances32NEON(SB), NOSPLIT, $0-24
	MOVD sums+0(FP), R0
	MOVD rows+8(FP), R1
	MOVD depth+16(FP), R2
	BEGIN_PAIRS

step:
	LOAD_PAIRS
	X4_UNARY(FCVTL, 0, 8); X4_UNARY(FCVTL, 4, 12)
	TWO_COLUMNS(8, 12)
	X4_UNARY(FCVTL2, 0, 8); X4_UNARY(FCVTL2, 4, 12)
	TWO_COLUMNS(8, 12)
	REPEAT(step, R2, 4)
	VST1 [V16.D2, V17.D2], (R0)
	RET

TEXT ·pairDistances64NEON(SB), NOSPLIT, $0-24
	MOVD sums+0(FP), R0
	MOVD rows+8(FP), R1
	MOVD depth+16(FP), R2
	BEGIN_PAIRS

step:
	LOAD_PAIRS
	TWO_COLUMNS(0, 4)
	REPEAT(step, R2, 2)
	VST1 [V16.D2, V17.D2], (R0)
	RET
