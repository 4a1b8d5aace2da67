// Vectors of LANES values (1, 4 or 16), so that one kernel suits both CPUs and GPUs.

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if LANES == 1
#define WIDE(name) name
#define from_array(array) ((array)[0])
#define to_array(vector, array) ((array)[0] = (vector))
#else
#define WIDE(name) JOIN(name, LANES)
#define from_array(array) WIDE(vload)(0, array)
#define to_array(vector, array) WIDE(vstore)(vector, 0, array)
#endif

typedef WIDE(uchar) ucharN;
typedef WIDE(ushort) ushortN;
typedef WIDE(short) shortN;
typedef WIDE(uint) uintN;
typedef WIDE(int) intN;
typedef WIDE(float) floatN;

#define convert_ucharN WIDE(convert_uchar)
#define convert_ushortN WIDE(convert_ushort)
#define convert_shortN WIDE(convert_short)
#define convert_uintN WIDE(convert_uint)
#define convert_intN WIDE(convert_int)
#define convert_floatN WIDE(convert_float)

// A packed member may lie at any address. Unlike vloadn, this is one instruction on every CPU driver.
typedef struct __attribute__((packed)) { ucharN value; } LooseBytes;

INLINE ucharN load(__global const uchar *from) { return ((__global const LooseBytes *)from)->value; }

// Stores the first `room` lanes, or all of them.
INLINE void store(ucharN bytes, __global uchar *to, int room) {
    if (room >= LANES) {
        ((__global LooseBytes *)to)->value = bytes;
        return;
    }
    uchar lanes[LANES];
    to_array(bytes, lanes);
    for (int i = 0; i < room; i++) to[i] = lanes[i];
}

// The three channels of LANES pixels: R G B, or Y U V.
typedef struct { ucharN a, b, c; } Pixels;

#if LANES == 16
INLINE Pixels split_channels(uchar16 p, uchar16 q, uchar16 r) {
    Pixels pixels = {(uchar16)(p.s0369, p.scf, q.s258b, q.se, r.s147a, r.sd),
                     (uchar16)(p.s147a, p.sd, q.s0369, q.scf, r.s258b, r.se),
                     (uchar16)(p.s258b, p.se, q.s147a, q.sd, r.s0369, r.scf)};
    return pixels;
}
#endif
