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

// Loads the first `room` lanes, or all of them. The rest are 0.
INLINE ucharN load_part(__global const uchar *from, int room) {
    if (room >= LANES) return load(from);
    uchar lanes[LANES];
    for (int i = 0; i < LANES; i++) lanes[i] = i < room ? from[i] : 0;
    return from_array(lanes);
}

INLINE ucharN difference(ucharN a, ucharN b) { return max(a, b) - min(a, b); }

// The three channels of LANES pixels: R G B, or Y U V. Also three vectors as they lie in memory.
typedef struct { ucharN a, b, c; } Pixels;

INLINE Pixels pixels_of(ucharN a, ucharN b, ucharN c) {
    Pixels pixels = {a, b, c};
    return pixels;
}

#if LANES == 16
#define LANE_NUMBERS (short16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

INLINE bool any_set(uchar16 bytes) { return (as_ulong2(bytes).x | as_ulong2(bytes).y) != 0; }

INLINE Pixels split_channels(uchar16 p, uchar16 q, uchar16 r) {
    return pixels_of((uchar16)(p.s0369, p.scf, q.s258b, q.se, r.s147a, r.sd),
                     (uchar16)(p.s147a, p.sd, q.s0369, q.scf, r.s258b, r.se),
                     (uchar16)(p.s258b, p.se, q.s147a, q.sd, r.s0369, r.scf));
}

// Each third of the packed bytes draws on 16 channel values: gather those, then put them in order.
INLINE Pixels join_channels(uchar16 r, uchar16 g, uchar16 b) {
    return pixels_of(((uchar16)(r.s0123, r.s45, g.s0123, g.s4, b.s0123, b.s4)).s06b17c28d39e4af5,
                     ((uchar16)(g.s5678, g.s9a, b.s5678, b.s9, r.s6789, r.sa)).s06b17c28d39e4af5,
                     ((uchar16)(b.sabcd, b.sef, r.sbcde, r.sf, g.sbcde, g.sf)).s06b17c28d39e4af5);
}
#elif LANES == 4
#define LANE_NUMBERS (short4)(0, 1, 2, 3)

INLINE bool any_set(uchar4 bytes) { return as_uint(bytes) != 0; }

INLINE Pixels split_channels(uchar4 p, uchar4 q, uchar4 r) {
    return pixels_of((uchar4)(p.s03, q.s2, r.s1), (uchar4)(p.s1, q.s03, r.s2), (uchar4)(p.s2, q.s1, r.s03));
}

INLINE Pixels join_channels(uchar4 r, uchar4 g, uchar4 b) {
    return pixels_of((uchar4)(r.s0, g.s0, b.s0, r.s1), (uchar4)(g.s1, b.s1, r.s2, g.s2),
                     (uchar4)(b.s2, r.s3, g.s3, b.s3));
}
#else
#define split_channels pixels_of
#endif
