// Stands in for NVIDIA's driver and for cuDNN, as far as `berth doctor` asks them. Variables of the
// environment give the answers.
#include <stdio.h>
#include <stdlib.h>

static int Setting(const char* name, int otherwise) {
  return getenv(name) ? atoi(getenv(name)) : otherwise;
}

static int Give(int* answer, int value) {
  *answer = value;
  return 0;
}

int cuInit(unsigned flags) { return Setting("FAKE_ERROR", 0); }
int cuDriverGetVersion(int* version) { return Give(version, Setting("FAKE_DRIVER", 13000)); }
int cuDeviceGetCount(int* count) { return Give(count, 2); }
int cuDeviceGet(int* device, int ordinal) { return Give(device, ordinal); }

int cuDeviceGetName(char* name, int size, int device) {
  snprintf(name, size, "Card \"%d\"", device);
  return 0;
}

// Card 0 is always recent.
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int major_attribute = 75;
  const int architecture = device == 0 ? 90 : Setting("FAKE_CARD_1", 80);
  return Give(value, attribute == major_attribute ? architecture / 10 : architecture % 10);
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  *bytes = (size_t)6 << 30;
  return 0;
}

// NVRTC asks any driver that it finds for its cache of kernels.
int cuGetExportTable(const void** table, const void* id) { return 1; }

size_t cudnnGetVersion(void) { return Setting("FAKE_CUDNN", 91002); }
size_t cudnnGetCudartVersion(void) { return Setting("FAKE_CUDNN_CUDA", 12090); }
