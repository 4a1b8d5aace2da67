#pragma once
#include "2-mix.h"
int mixed(int a, int b) { return a % b + MORE; }
