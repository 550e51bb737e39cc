//go:build !purego

#include "neon_arm64.h"

// R9 is the table, where each row holds one constant eight times over.
#define CONSTANT(row, d) FMOVQ (64*(row))(R9), F(d)

// TERM is a step of Horner's rule: d = the row's constant + series × x. TWO_TERMS
// takes two, from that row down, and leaves the series where it was.
#define TERM(row, x, series, d)         CONSTANT(row, d); FMLA_D(x, series, d)
#define TWO_TERMS(row, x, series, scratch) TERM(row, x, series, scratch); TERM(row-1, x, scratch, series)

// The rows of expTable.
#define EXP_FLOOR    0
#define EXP_LOG2E    1
#define EXP_MAGIC    2
#define EXP_LN2_HIGH 3
#define EXP_LN2_LOW  4
#define EXP_TAYLOR   5

// e^x is 2^n times a Taylor series in x − n ln 2. NaN counts as −∞.
TEXT ·expNEON(SB), NOSPLIT, $0-40
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD x+24(FP), R2
	MOVD table+32(FP), R9
	CONSTANT(EXP_FLOOR, 16)
	CONSTANT(EXP_LOG2E, 17)
	CONSTANT(EXP_MAGIC, 18)
	CONSTANT(EXP_LN2_HIGH, 19)
	CONSTANT(EXP_LN2_LOW, 20)

step:
	FMOVQ.P 16(R2), F0
	FMAXNM_D(16, 0, 0)

	// Adding the magic number rounds to n and leaves n's biased exponent in the low bits.
	TERM(EXP_MAGIC, 17, 0, 1)
	FSUB_D(18, 1, 2)
	SHL_D(52, 1, 1)
	FMLS_D(19, 2, 0)
	FMLS_D(20, 2, 0)

	CONSTANT(EXP_TAYLOR+13, 3)
	TERM(EXP_TAYLOR+12, 0, 3, 2)
	TWO_TERMS(EXP_TAYLOR+11, 0, 2, 3)
	TWO_TERMS(EXP_TAYLOR+9, 0, 2, 3)
	TWO_TERMS(EXP_TAYLOR+7, 0, 2, 3)
	TWO_TERMS(EXP_TAYLOR+5, 0, 2, 3)
	TWO_TERMS(EXP_TAYLOR+3, 0, 2, 3)
	TWO_TERMS(EXP_TAYLOR+1, 0, 2, 3)
	FMUL_D(1, 2, 2)
	FMOVQ.P F2, 16(R0)
	REPEAT(step, R1, 2)
	RET

// The rows of expSumTable.
#define DECAY_SERIES 0
#define DECAY_MAGIC  8

// The exponential is 2^n times a polynomial in the fractional part of the exponent.
TEXT ·expSumNEON(SB), NOSPLIT, $0-64
	MOVD  x_base+0(FP), R0
	MOVD  x_len+8(FP), R1
	FMOVD from+24(FP), F16
	FMOVD rate+32(FP), F17
	FMOVD floor+40(FP), F18
	MOVD  table+48(FP), R9
	VDUP  V16.D[0], V16.D2
	VDUP  V17.D[0], V17.D2
	VDUP  V18.D[0], V18.D2
	CONSTANT(DECAY_MAGIC, 19)
	ZERO(20)

step:
	FMOVQ (R0), F4
	FSUB_D(4, 16, 4)
	FMAXNM_D(18, 4, 4)

	// V1 becomes 2^n, and V0 what is left.
	TERM(DECAY_MAGIC, 17, 4, 1)
	FSUB_D(1, 19, 0)
	SHL_D(52, 1, 1)
	FMLA_D(17, 4, 0)

	CONSTANT(DECAY_SERIES+7, 3)
	TERM(DECAY_SERIES+6, 0, 3, 2)
	TWO_TERMS(DECAY_SERIES+5, 0, 2, 3)
	TWO_TERMS(DECAY_SERIES+3, 0, 2, 3)
	TWO_TERMS(DECAY_SERIES+1, 0, 2, 3)
	FMUL_D(1, 2, 2)
	FMOVQ.P F2, 16(R0)
	FADD_D(2, 20, 20)
	REPEAT(step, R1, 2)
	FADDP_D(20, 20)
	FMOVD   F20, sum+56(FP)
	RET

// The rows of logTable.
#define LOG_SHIFT      0
#define LOG_FRACTION   1
#define LOG_ROOT_HALF  2
#define LOG_MAGIC      3
#define LOG_MAGIC_BIAS 4
#define LOG_LN2        5
#define LOG_ONE        6
#define LOG_SERIES     7

// With x = 2^n × m and m within a factor √2 of 1, ln x = n ln 2 + 2 artanh((m−1)/(m+1)).
// That is finite at 0. V0 is x, V1 is m and V2 is n.
TEXT ·sumXLogXNEON(SB), NOSPLIT, $0-40
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R1
	MOVD table+24(FP), R9
	CONSTANT(LOG_SHIFT, 16)
	CONSTANT(LOG_FRACTION, 17)
	CONSTANT(LOG_ROOT_HALF, 18)
	CONSTANT(LOG_MAGIC, 19)
	CONSTANT(LOG_MAGIC_BIAS, 20)
	CONSTANT(LOG_LN2, 21)
	CONSTANT(LOG_ONE, 22)
	ZERO(23)

step:
	FMOVQ.P 16(R0), F0
	VADD    V16.D2, V0.D2, V1.D2
	VUSHR   $52, V1.D2, V2.D2
	VORR    V19.B16, V2.B16, V2.B16
	FSUB_D(20, 2, 2)
	VAND    V17.B16, V1.B16, V1.B16
	VADD    V18.D2, V1.D2, V1.D2

	// V1 becomes the ratio, and V3 its square.
	FADD_D(22, 1, 3)
	FSUB_D(22, 1, 1)
	FDIV_D(3, 1, 1)
	FMUL_D(1, 1, 3)

	CONSTANT(LOG_SERIES+9, 5)
	TERM(LOG_SERIES+8, 3, 5, 4)
	TWO_TERMS(LOG_SERIES+7, 3, 4, 5)
	TWO_TERMS(LOG_SERIES+5, 3, 4, 5)
	TWO_TERMS(LOG_SERIES+3, 3, 4, 5)
	TWO_TERMS(LOG_SERIES+1, 3, 4, 5)
	FMUL_D(1, 4, 4)
	FMLA_D(21, 2, 4)
	FMLA_D(0, 4, 23)
	REPEAT(step, R1, 2)
	FADDP_D(23, 23)
	FMOVD F23, sum+32(FP)
	RET
