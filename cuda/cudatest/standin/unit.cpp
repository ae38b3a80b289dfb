// One unit of kernels. The units define the same names for different curves,
// and here they share a library, so each gets a namespace.
namespace UNIT {
#include SOURCE
}
