// Canny edges in three launches, however long the edges are.
//
// canny_classify marks the ridges of the gradient as strong or weak. canny_link puts touching weak pixels
// in one set, and those that touch a strong pixel in set 0. canny_settle keeps the members of set 0.
// Pixel i is node i + 1 of a union-find forest in which a parent's number is always below its child's.

#define WEAK 1
#define STRONG 255

typedef struct { shortN x, y, size; } Gradient;

INLINE shortN magnitude(shortN value) { return max(value, -value); }
INLINE shortN channel(Pixels p, int c) { return convert_shortN(c == 0 ? p.a : c == 1 ? p.b : p.c); }

// The Sobel gradient dx pixels to the right of x, in the channel where it is steepest. Outside, its size is 0.
INLINE Gradient gradient(__global const uchar *src, int x, int dx, int y, int width, int height, bool inside) {
    Pixels p[3][3];
#pragma unroll
    for (int i = 0; i < 9; i++)
        p[i / 3][i % 3] = pixels_beside(row_at(src, y + i / 3 - 1, width, height), x, dx + i % 3 - 1, width, inside);
    Gradient best;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
        shortN falling = channel(p[2][2], c) - channel(p[0][0], c), rising = channel(p[0][2], c) - channel(p[2][0], c);
        shortN gx = falling + rising + (channel(p[1][2], c) - channel(p[1][0], c)) * (short)2;
        shortN gy = falling - rising + (channel(p[2][1], c) - channel(p[0][1], c)) * (short)2;
        shortN size = magnitude(gx) + magnitude(gy);
        if (c == 0) best.x = gx, best.y = gy, best.size = size;
        best.x = size > best.size ? gx : best.x;
        best.y = size > best.size ? gy : best.y;
        best.size = max(size, best.size);
    }
    shortN column = (short)(x + dx) + LANE_NUMBERS;
    if (!inside) best.size &= (column >= (short)0) & (column < (short)width);
    if (y < 0 || y >= height) best.size = 0;
    return best;
}

// A row's gradient, with the sizes to either side of it.
typedef struct { Gradient at; shortN left, right; } GradientRow;

INLINE ucharN classify(GradientRow above, GradientRow row, GradientRow below, short low, short high) {
    shortN size = row.at.size, run = magnitude(row.at.x), rise = magnitude(row.at.y);
    // run times tan(22.5 degrees). tan(67.5 degrees) is 2 more.
    shortN flat = convert_shortN(convert_intN(run + run) * 13573 >> 16);
    shortN diagonal = (row.at.x ^ row.at.y) < (short)0 ? max(above.right, below.left) : max(above.left, below.right);
    // On the axes a tie goes to the first of the two pixels.
    shortN rival = rise <= flat ? max(row.left, row.right - (short)1)
                 : rise > flat + run + run ? max(above.at.size, below.at.size - (short)1) : diagonal;
    shortN grade = size > high ? (shortN)STRONG : (shortN)WEAK;
    return convert_ucharN(grade & (size > max(rival, (shortN)low)));
}

// A bit for each weak lane: only WEAK has bit 0 without bit 1. A multiplication gathers four bytes' bits.
INLINE uint weak_bits(ucharN grades) {
    uchar lanes[LANES];
    to_array(grades, lanes);
    uint bits = 0;
#pragma unroll
    for (int i = 0; i < LANES; i += 4) {
        uint four = lanes[i] | lanes[i + 1] << 8 | lanes[i + 2] << 16 | (uint)lanes[i + 3] << 24;
        bits |= (four & ~(four >> 1) & 0x01010101u) * 0x01020408u >> 24 << i;
    }
    return bits;
}

#define FOR_EACH_WEAK(lane, grades) \
    for (uint bits = weak_bits(grades), lane; lane = popcount(~bits & (bits - 1)), bits; bits &= bits - 1)

INLINE void classify_strip(__global const uchar *src, __global uchar *dst, __global int *parents, int x, int top,
                           int width, int height, short low, short high, bool inside) {
    GradientRow above, row = {{(shortN)0}}, below = row;
    for (int y = top - 2; y < min(top + ROWS, height); y++) {
        above = row, row = below;
        below.left = gradient(src, x, -1, y + 1, width, height, inside).size;
        below.at = gradient(src, x, 0, y + 1, width, height, inside);
        below.right = gradient(src, x, 1, y + 1, width, height, inside).size;
        if (y < top) continue;
        ucharN grades = classify(above, row, below, low, high);
        store(grades, dst + y * width + x, inside ? LANES : width - x);
        int first_node = y * width + x + 1;
        FOR_EACH_WEAK(lane, grades) parents[first_node + lane] = first_node + lane;
    }
}

__kernel void canny_classify(__global const uchar *src, __global uchar *dst, __global int *parents, int width,
                             int height, int low, int high) {
    int x = get_global_id(0) * LANES, top = get_global_id(1) * ROWS;
    if (x >= width || top >= height) return;
    if (pixels_are_inside(x, 2, width)) classify_strip(src, dst, parents, x, top, width, height, low, high, true);
    else classify_strip(src, dst, parents, x, top, width, height, low, high, false);
}

// Other work-items relink nodes meanwhile, so every access is atomic. Each step also hangs the node that it
// came from on its grandparent, which keeps long edges from becoming long chains.
static int find_root(__global int *parents, int node) {
    int child = 0;
    while (node != 0) {
        int parent = atomic_cmpxchg(parents + node, 0, 0);  // Only reads. atomic_or(0) is far slower on x86.
        if (parent == node) break;
        if (child != 0) atomic_min(parents + child, parent);
        child = node, node = parent;
    }
    return node;
}

static void unite(__global int *parents, int a, int b) {
    for (;;) {
        a = find_root(parents, a), b = find_root(parents, b);
        int later = max(a, b);
        if (a == b || atomic_cmpxchg(parents + later, later, min(a, b)) == later) return;
    }
}

INLINE void link_pixel(__global const uchar *grades, __global int *parents, int x, int y, int width, int height) {
    int at = y * width + x, node = at + 1;
    uchar near[9], best = 0;
#pragma unroll
    for (int i = 0; i < 9; i++) {
        int dx = i % 3 - 1, dy = i / 3 - 1;
        bool exists = x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height;
        near[i] = exists ? grades[at + dy * width + dx] : 0;
        best = max(best, near[i]);
    }
    if (best == STRONG) unite(parents, node, 0);
    // Later neighbours link back to this pixel themselves, and earlier ones that touch are linked already.
    if (near[1] == WEAK) {
        unite(parents, node, node - width);
        return;
    }
    if (near[2] == WEAK) unite(parents, node, node - width + 1);
    if (near[0] == WEAK) unite(parents, node, node - width - 1);
    else if (near[3] == WEAK) unite(parents, node, node - 1);
}

__kernel void canny_link(__global const uchar *grades, __global int *parents, int width, int height) {
    int x = get_global_id(0) * LANES, y = get_global_id(1);
    if (x >= width || y >= height) return;
    ucharN own = load_part(grades + y * width + x, width - x);
    FOR_EACH_WEAK(lane, own) link_pixel(grades, parents, x + lane, y, width, height);
}

__kernel void canny_settle(__global uchar *grades, __global int *parents, int width, int height) {
    int x = get_global_id(0) * LANES, y = get_global_id(1);
    if (x >= width || y >= height) return;
    int at = y * width + x;
    ucharN own = load_part(grades + at, width - x);
    FOR_EACH_WEAK(lane, own) grades[at + lane] = find_root(parents, at + lane + 1) == 0 ? STRONG : 0;
}
