#include "mix.h"
typedef struct { int gain; char flag; float bias; } Settings;
kernel void work(global const int *low, global int *high, global const int *hidden, Settings s, local int *tile,
                 global int *absent) {
    size_t at = ((get_global_id(2) - 1) * 16 + get_global_id(1) - 2) * 16 + get_global_id(0) - 3;
    tile[get_local_id(0)] = low[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    high[at] += mixed(tile[15 - get_local_id(0)], s.gain) + s.flag + (int)s.bias + hidden[at] + (absent != 0);
}
