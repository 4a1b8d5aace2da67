#define MORE (EXTRA + 1)
