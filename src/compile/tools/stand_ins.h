/* NVRTC has the C library's functions built in, but neither its headers nor the C++ library's. These texts take their
   place, with libcu++ for the C++ library. */
#pragma once

#include "compile/includes.h"

/* Ends with a NULL name. */
extern const includes_stand_in stand_ins[];
