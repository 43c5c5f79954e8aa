/* How the host back end runs a kernel that the system compiler built. */
#pragma once

/* One block in progress on one CPU thread. */
typedef struct {
    const unsigned char *arguments;
    const unsigned *offsets; /* of each argument */
    unsigned grid[3], block[3], block_index[3];
    unsigned next[3]; /* the first thread not yet started; next[2] == block[2] when all have been */
    void (*barrier)(void);
} host_abi_block;

/* Starts the block's remaining threads one after another. A thread that reaches a barrier parks inside `barrier`, and
   the back end calls this again on another stack to start the rest. */
typedef void host_abi_entry(host_abi_block *block);

enum { HOST_ABI_SHARED_BYTES = 227 * 1024 };

/* __global__ gives a function this alignment, by which src/compile/tools/cxx.c tells the kernels in an object file. A
   named section would not do, since g++ refuses one that has both inline and ordinary functions. */
enum { HOST_ABI_KERNEL_ALIGNMENT = 512 };
