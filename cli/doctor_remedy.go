package cli

import (
	"errors"
	"runtime"
	"strings"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/libcuda"
)

const (
	remedyFullCard  = "stop the other programs that nvidia-smi lists on the card, or choose another with --device"
	remedyLockLimit = "raise the lock limit with `ulimit -l unlimited`, LimitMEMLOCK=infinity in systemd or --ulimit memlock=-1 in Docker"
	remedyBadCard   = "look for Xid errors in the kernel's log and at `nvidia-smi -q -d ECC`, and leave the card out with --device"
)

// driverRemedies are for the results of the driver that have a usual cause.
var driverRemedies = map[int]string{
	2:   remedyFullCard, // out of memory
	34:  "this libcuda is the toolkit's stub: take its directory out of LD_LIBRARY_PATH, or set driver to the real one",
	46:  "the card is in an exclusive compute mode: stop the program that has it, or run `nvidia-smi -c DEFAULT`",
	100: "check that nvidia-smi lists a card, that CUDA_VISIBLE_DEVICES does not hide it, and that a container was started with --gpus",
	209: "the kernels need a card of compute capability 7.5 or later; they are tuned for capability 8.0 and up",
	802: "start nvidia-fabricmanager, which a machine with NVSwitch needs",
	803: "the driver's library and its kernel module differ in version, as after an upgrade: restart the machine",
	804: "this card cannot use the CUDA compatibility package: remove that, and upgrade the driver itself",
	999: "check that the module nvidia_uvm is loaded and that /dev/nvidia-uvm can be opened; after a suspend, load it again",
}

// remedy returns what to do about an error, or "" if the error says so itself.
func remedy(err error) string {
	call, ofDriver := errors.AsType[*libcuda.Error](err)
	switch {
	case errors.Is(err, libcuda.ErrNoDriver) && runtime.GOOS != "linux":
		return ""
	case errors.Is(err, libcuda.ErrNoDriver):
		return "to use a card, install NVIDIA's driver 525 or later (driver 580 is the one that is tested); start a container with --gpus; or set driver to the path of libcuda.so.1"
	case errors.Is(err, libcuda.ErrNoCard):
		return driverRemedies[100]
	case ofDriver && strings.HasPrefix(call.Call, "cuMemHostRegister"):
		return remedyLockLimit
	case ofDriver && driverRemedies[call.Code] != "":
		return driverRemedies[call.Code]
	case ofDriver:
		return remedyBadCard
	case errors.Is(err, groth16.ErrInvalidProof):
		return "the device computes wrongly: test its memory; for a card, " + remedyBadCard
	case errors.Is(err, graph.ErrNeverFits):
		return "raise the sizes under resources, or leave them at auto"
	}
	return ""
}
