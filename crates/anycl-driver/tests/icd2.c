/* A cl_khr_icd 2.0 driver, whose own dispatch table holds nothing but the tag. It lacks
 * clRetainContext. With LOADED, a loader has given it dispatch data already. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TAG (sizeof(void *) == 4 ? 0x434C3331 : 0x4F50454E434C3331)

static intptr_t tagged[150] = {[0] = TAG, [31] = TAG};

struct object {
    void *table, *data;
};

#ifdef LOADED
static int loaders_own(void) { return -9001; }
static void *loaders_table[150] = {[7] = loaders_own};
static struct object platform = {tagged, loaders_table};
#else
static struct object platform = {tagged, NULL};
#endif

static int other(void) { return -9000; }

static int list(unsigned capacity, void **ids, unsigned *count) {
    if (ids) *ids = &platform;
    if (count) *count = 1;
    return 0;
}

static void *create_context(void *a, unsigned b, void *c, void *d, void *e, int *status) {
    *status = 0;
    return memcpy(malloc(sizeof platform), &platform, sizeof platform);
}

static void *address(void *owner, const char *name) {
    if (!strcmp(name, "clCreateContext")) return create_context;
    return strcmp(name, "clRetainContext") ? other : NULL;
}

static int set_data(struct object *owner, void *data) {
    owner->data = data;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list;
    if (!strcmp(name, "clIcdGetFunctionAddressForPlatformKHR")) return address;
    return strcmp(name, "clIcdSetPlatformDispatchDataKHR") ? NULL : set_data;
}
