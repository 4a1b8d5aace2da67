/* Preloaded, it shows the folder `dev` in place of /dev, and answers for video0 as a 4x2 YUYV camera does.
 * Frame n is all of the level 16 * n, and every other frame is cut short. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
enum { WIDTH = 4, HEIGHT = 2, BYTES = WIDTH * HEIGHT * 2, BUFFERS = 4, PAGE = 1 << 16 };

DIR *opendir(const char *path) { return REAL(opendir)(strcmp(path, "/dev") ? path : "dev"); }

int open(const char *path, int flags, int mode) {
    if (strcmp(path, "/dev/video0")) return REAL(open)(path, flags, mode);
    int camera = memfd_create("camera", 0);
    return ftruncate(camera, BUFFERS * PAGE) == 0 ? camera : -1;
}

static int deliver(int camera, struct v4l2_buffer *buffer) {
    static int frames;
    unsigned char pixels[BYTES];
    memset(pixels, 16 * frames, BYTES);
    buffer->index = frames % BUFFERS;
    buffer->bytesused = frames++ % 2 ? BYTES / 2 : BYTES;
    usleep(20000);
    return pwrite(camera, pixels, buffer->bytesused, buffer->index * PAGE) < 0 ? -1 : 0;
}

/* Every list has one entry. */
static int entry(unsigned index) { return index == 0 ? 0 : (errno = EINVAL, -1); }

static int answer(int file, unsigned request, void *data) {
    struct v4l2_fmtdesc *kind = data;
    struct v4l2_frmsizeenum *size = data;
    struct v4l2_frmivalenum *interval = data;
    struct v4l2_buffer *buffer = data;
    switch (request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)data)->device_caps = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_ENUM_FMT:
        kind->pixelformat = V4L2_PIX_FMT_YUYV;
        return entry(kind->index);
    case VIDIOC_ENUM_FRAMESIZES:
        size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
        size->discrete = (struct v4l2_frmsize_discrete){WIDTH, HEIGHT};
        return entry(size->index);
    case VIDIOC_ENUM_FRAMEINTERVALS:
        interval->type = V4L2_FRMIVAL_TYPE_DISCRETE;
        interval->discrete = (struct v4l2_fract){1, 30};
        return entry(interval->index);
    case VIDIOC_G_FMT:
        ((struct v4l2_format *)data)->fmt.pix =
            (struct v4l2_pix_format){WIDTH, HEIGHT, V4L2_PIX_FMT_YUYV, V4L2_FIELD_NONE, WIDTH * 2, BYTES};
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = BYTES;
        buffer->m.offset = buffer->index * PAGE;
        return 0;
    case VIDIOC_DQBUF:
        return deliver(file, buffer);
    default:
        return 0;
    }
}

/* The `v4l` crate makes its requests this way. */
long syscall(long number, ...) {
    long words[6];
    va_list list;
    va_start(list, number);
    for (int n = 0; n < 6; n++) words[n] = va_arg(list, long);
    va_end(list);
    if (number == SYS_ioctl && _IOC_TYPE(words[1]) == 'V') return answer(words[0], words[1], (void *)words[2]);
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
