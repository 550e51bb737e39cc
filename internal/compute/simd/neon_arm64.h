// The NEON instructions that the kernels use, all from baseline ARMv8. Go's
// assembler lacks most of them, so these macros encode them. They take vector
// registers by number: n is Vn, and F(n) to a load or a store. As in Go, the
// destination comes last, and FSUB_D(b, a, d) is d = a − b. The suffix is the
// lanes' size: D for 64 bits, S for 32, H for 16, B for 8.

#include "go_asm.h"
#include "textflag.h"

#define OP2(code, n, d)    WORD $((code) | (n)<<5 | (d))
#define OP3(code, m, n, d) OP2((code) | (m)<<16, n, d)

#define FADD_D(m, n, d) OP3(0x4e60d400, m, n, d)
#define FADD_S(m, n, d) OP3(0x4e20d400, m, n, d)
#define FSUB_D(m, n, d) OP3(0x4ee0d400, m, n, d)
#define FMUL_D(m, n, d) OP3(0x6e60dc00, m, n, d)
#define FMUL_S(m, n, d) OP3(0x6e20dc00, m, n, d)
#define FDIV_D(m, n, d) OP3(0x6e60fc00, m, n, d)
#define FABS_D(n, d)    OP2(0x4ee0f800, n, d)

// d += n × m, or d −= n × m, rounded once. BY takes one lane of m.
#define FMLA_D(m, n, d)          OP3(0x4e60cc00, m, n, d)
#define FMLS_D(m, n, d)          OP3(0x4ee0cc00, m, n, d)
#define FMLS_S(m, n, d)          OP3(0x4ea0cc00, m, n, d)
#define FMLA_D_BY(m, lane, n, d) OP3(0x4fc01000 | (lane)<<11, m, n, d)
#define FMLA_S_BY(m, lane, n, d) OP3(0x4f801000 | ((lane)&1)<<21 | ((lane)>>1)<<11, m, n, d)

// d += n × m, from the low four int16 into int32, or with 2 from the high four.
// BY takes lane 0 or 1 of m, which is under 16.
#define SMLAL(m, n, d)           OP3(0x0e608000, m, n, d)
#define SMLAL2(m, n, d)          OP3(0x4e608000, m, n, d)
#define SMLAL_BY(m, lane, n, d)  OP3(0x0f402000 | (lane)<<20, m, n, d)
#define SMLAL2_BY(m, lane, n, d) OP3(0x4f402000 | (lane)<<20, m, n, d)

// Those with NM pass over a NaN; the others pass it on.
#define FMAX_S(m, n, d)   OP3(0x4e20f400, m, n, d)
#define FMIN_S(m, n, d)   OP3(0x4ea0f400, m, n, d)
#define FMAXNM_D(m, n, d) OP3(0x4e60c400, m, n, d)
#define FMINNM_D(m, n, d) OP3(0x4ee0c400, m, n, d)

// All ones where n = m, n ≥ m, n > m.
#define FCMEQ_D(m, n, d) OP3(0x4e60e400, m, n, d)
#define FCMGE_D(m, n, d) OP3(0x6e60e400, m, n, d)
#define FCMGT_S(m, n, d) OP3(0x6ea0e400, m, n, d)

// Across the two lanes of n, into the low lane of d.
#define FADDP_D(n, d)   OP2(0x7e70d800, n, d)
#define FMAXNMP_D(n, d) OP2(0x7e70c800, n, d)
#define FMINNMP_D(n, d) OP2(0x7ef0c800, n, d)

// Round to even, round down, float to integer, integer to float.
#define FRINTN_D(n, d) OP2(0x4e618800, n, d)
#define FRINTM_D(n, d) OP2(0x4e619800, n, d)
#define FCVTZS_D(n, d) OP2(0x4ee1b800, n, d)
#define SCVTF_D(n, d)  OP2(0x4e61d800, n, d)
#define SCVTF_S(n, d)  OP2(0x4e21d800, n, d)

// Widen from the low half, or narrow into it; with 2, the high half.
#define FCVTL(n, d)   OP2(0x0e617800, n, d)
#define FCVTL2(n, d)  OP2(0x4e617800, n, d)
#define FCVTN(n, d)   OP2(0x0e616800, n, d)
#define FCVTN2(n, d)  OP2(0x4e616800, n, d)
#define SXTL_B(n, d)  OP2(0x0f08a400, n, d)
#define SXTL_H(n, d)  OP2(0x0f10a400, n, d)
#define SXTL_S(n, d)  OP2(0x0f20a400, n, d)
#define SXTL2_S(n, d) OP2(0x4f20a400, n, d)

#define MUL_S(m, n, d)    OP3(0x4ea09c00, m, n, d)
#define ADD_S(m, n, d)    OP3(0x4ea08400, m, n, d)
#define ADDP_S(m, n, d)   OP3(0x4ea0bc00, m, n, d)
#define SHL_D(bits, n, d) OP3(0x4f405400, bits, n, d)
#define ZERO(d)           OP2(0x6f00e400, 0, d)

// The low lanes of n and m, their high lanes, and their even lanes.
#define ZIP1_D(m, n, d) OP3(0x4ec03800, m, n, d)
#define ZIP2_D(m, n, d) OP3(0x4ec07800, m, n, d)
#define UZP1_S(m, n, d) OP3(0x4e801800, m, n, d)

// X4 applies an instruction to four registers in a row, and X4_WITH holds m still.
#define X4(OP, m, n, d)      OP(m, n, d); OP(m+1, n+1, d+1); OP(m+2, n+2, d+2); OP(m+3, n+3, d+3)
#define X4_WITH(OP, m, n, d) OP(m, n, d); OP(m, n+1, d+1); OP(m, n+2, d+2); OP(m, n+3, d+3)
#define X4_UNARY(OP, n, d)   OP(n, d); OP(n+1, d+1); OP(n+2, d+2); OP(n+3, d+3)
#define ZERO4(d)             ZERO(d); ZERO(d+1); ZERO(d+2); ZERO(d+3)
#define ZERO8(d)             ZERO4(d); ZERO4(d+4)

// FOLD4 reduces registers n to n+3 to the low lane of n.
#define FOLD4(OP, ACROSS, n) OP(n+1, n, n); OP(n+3, n+2, n+2); OP(n+2, n, n); ACROSS(n, n)

// WIDEN8 turns the float32 of n and n+1 into the float64 of d to d+3, and NARROW8 does the reverse.
#define WIDEN8(n, d)  FCVTL(n, d); FCVTL2(n, d+1); FCVTL(n+1, d+2); FCVTL2(n+1, d+3)
#define NARROW8(n, d) FCVTN(n, d); FCVTN2(n+1, d); FCVTN(n+2, d+1); FCVTN2(n+3, d+1)

// REPEAT goes back to the label until count, less step each time, runs out.
#define REPEAT(label, count, step) SUBS $(step), count; BGT label

// MASK16 gathers the 16 comparisons in V0 to V3, of 32 bits each, into the low
// bits of a general register. MASK_WEIGHTS has filled V31.
#define MASK_WEIGHTS(scratch) MOVD $0x8040201008040201, scratch; VDUP scratch, V31.D2
#define MASK16(bits) \
	VUZP1 V1.H8, V0.H8, V0.H8;     \
	VUZP1 V3.H8, V2.H8, V2.H8;     \
	VUZP1 V2.B16, V0.B16, V0.B16;  \
	VAND  V31.B16, V0.B16, V0.B16; \
	VADDP V0.B16, V0.B16, V0.B16;  \
	VADDP V0.B16, V0.B16, V0.B16;  \
	VADDP V0.B16, V0.B16, V0.B16;  \
	VMOV  V0.H[0], bits

// Most kernels take eight float64 at a time, in V0 to V3 or in V4 to V7. PEEK leaves the pointer still.
#define LOAD_V0(p)  VLD1.P 64(p), [V0.D2, V1.D2, V2.D2, V3.D2]
#define LOAD_V4(p)  VLD1.P 64(p), [V4.D2, V5.D2, V6.D2, V7.D2]
#define PEEK_V0(p)  VLD1 (p), [V0.D2, V1.D2, V2.D2, V3.D2]
#define PEEK_V4(p)  VLD1 (p), [V4.D2, V5.D2, V6.D2, V7.D2]
#define STORE_V0(p) VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(p)
#define STORE_V4(p) VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], 64(p)
