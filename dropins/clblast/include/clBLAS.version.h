/* The release of clBLAS whose interface anycl's libclBLAS has. */
#define clblasVersionMajor 2
#define clblasVersionMinor 12
#define clblasVersionPatch 0
