// NEON on 64-bit Arm.
#include <arm_neon.h>

#define NATIVE_BYTES 16
#define UNROLL 4
#include "registers.h"
#include "lane_masks.h"

#if TC_BITS == 32
#define NEON(name) v##name##q_f32
#else
#define NEON(name) v##name##q_f64
#endif

TC_INLINE nf n_fma(nf a, nf b, nf c) { return NEON(fma)(c, a, b); }
TC_INLINE nf n_sqrt(nf x) { return NEON(sqrt)(x); }
TC_INLINE nf n_rint(nf x) { return NEON(rndn)(x); }
TC_INLINE nf n_floor(nf x) { return NEON(rndm)(x); }
TC_INLINE nf n_ceil(nf x) { return NEON(rndp)(x); }
TC_INLINE nf n_trunc(nf x) { return NEON(rnd)(x); }

TC_INLINE int n_any(nm m) { return vmaxvq_u32((uint32x4_t)m) != 0; }
TC_INLINE int n_all(nm m) { return vminvq_u32((uint32x4_t)m) != 0; }
TC_INLINE nf n_select(nm m, nf yes, nf no) { return (nf)n_select_int(m, (ni)yes, (ni)no); }

// NEON's own minimum and maximum treat NaN and zeros otherwise than simd.h does.
TC_INLINE nf n_min(nf a, nf b) { return n_select(n_lt(a, b), a, b); }
TC_INLINE nf n_max(nf a, nf b) { return n_select(n_lt(b, a), a, b); }

TC_INLINE nm n_load_mask(const char *bytes) {
    uint64_t packed = 0;
    memcpy(&packed, bytes, NATIVE_BYTES / sizeof(real));
    uint32x4_t lanes = vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(packed))));
    return n_lt_signed(n_splat_int(0), BY_WIDTH((ni)lanes, (ni)vmovl_u32(vget_low_u32(lanes))));
}

TC_INLINE void n_store_mask(char *bytes, nm m) {
    uint8x8_t first_bytes = vcreate_u8(BY_WIDTH(0x0C080400, 0x0800));
    uint8x8_t packed = vshr_n_u8(vqtbl1_u8((uint8x16_t)m, first_bytes), 7);
    memcpy(bytes, &packed, NATIVE_BYTES / sizeof(real));
}
