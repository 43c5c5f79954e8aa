#include "compile/whole/host_headers.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

static const char *const patterns[] = {
    /* graphics and windows */
    "GL/*.h", "GLES*/*.h", "GLFW/*.h", "GLUT/*.h", "EGL/*.h", "KHR/*.h", "OpenGL/*.h", "glad/*.h", "vulkan/*",
    "X11/*.h", "SDL.h", "SDL[23]/*.h", "drm.h", "drm_fourcc.h", "xf86drm*.h", "wayland-*.h", "[Ww]indows.h", "conio.h",
    "d3d[19]*.h", "dxgi*.h",
    /* processes, files and images */
    "mpi.h", "hdf5.h", "netcdf.h", "png.h", "jpeglib.h", "tiffio.h", "FreeImage.h", "zlib.h", "opencv2/opencv.hpp",
    "opencv2/core.hpp", "opencv2/core/core.hpp", "opencv2/highgui*", "opencv2/imgcodecs*", "opencv2/imgproc*",
    /* numerical libraries for the CPU */
    "cblas.h", "lapacke.h", "mkl.h", "fftw3.h",
    /* bindings to Python */
    "Python.h", "pybind11/*.h", "torch/extension.h", "torch/torch.h", "torch/types.h", "ATen/cuda/CUDAContext.h",
    "c10/cuda/CUDAException.h", "c10/cuda/CUDAGuard.h", "c10/cuda/CUDAStream.h",
    /* profilers, NVIDIA's libraries that only a host calls, and the host's helpers in NVIDIA's samples */
    "papi.h", "nvToolsExt*.h", "nvml.h", "nccl.h", "cudnn.h", "cuda_profiler_api.h", "cutil.h", "cutil_inline.h",
    "helper_cuda.h", "helper_functions.h", "helper_gl.h", "helper_image.h", "helper_string.h", "helper_timer.h"};

/* The preprocessor's message reads "FILE:LINE:COLUMN: fatal error: NAME: No such file or directory". */
static char *find_missing(const char *log)
{
    const char *start = strstr(log, "fatal error: "), *end = start ? strstr(start, ": No such file") : NULL;
    start = end ? start + strlen("fatal error: ") : NULL;
    return end && end > start ? memory_copy(start, (size_t)(end - start)) : NULL;
}

static bool is_for_host(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Returns the text of a stand-in, or NULL. */
static char *text_for(const char *name, const char *source_folder)
{
    MEMORY_AUTO char *beside = memory_format("%s/%s", source_folder, name), *real = realpath(beside, NULL);
    if (real)
        return memory_format("#include \"%s\"\n", real);
    return is_for_host(name) ? memory_copy("", 0) : NULL;
}

bool host_headers_stand_in(const build_dir *dir, const char *source_folder, const char *log, memory_strings *notes)
{
    MEMORY_AUTO char *name = find_missing(log);
    MEMORY_AUTO char *text = name && !strstr(name, "..") ? text_for(name, source_folder) : NULL;
    if (!text)
        return false;
    MEMORY_AUTO char *path = memory_format("%s/" HOST_HEADERS_FOLDER "/%s", dir->folder.path, name);
    MEMORY_AUTO char *folder = memory_copy(path, (size_t)(files_name(path) - path));
    files_make_folders(folder, 0700);
    if (access(path, F_OK) == 0 || files_write(path, text, strlen(text)) != STATUS_OK)
        return false;
    if (!*text)
        memory_strings_add(notes, memory_format("host header left out: %s is not installed\n", name));
    return true;
}
