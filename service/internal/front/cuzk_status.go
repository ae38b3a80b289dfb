package front

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/stage"
)

// cuzkKinds has cuzk's word for each kind: in a circuit's id, and in a status.
var cuzkKinds = map[sector.Kind]struct{ id, status string }{
	sector.PoRep: {"porep", "porep-c2"}, sector.Snap: {"snap", "snap-update"},
	sector.Window: {"wpost", "window-post"}, sector.Winning: {"winning", "winning-post"},
}

// cuzkID returns a name such as "wpost-32g".
func cuzkID(c sector.Circuit) string {
	_, size, _ := strings.Cut(c.String(), "-")
	return cuzkKinds[c.Kind].id + "-" + strings.ToLower(strings.TrimSuffix(size, "iB"))
}

// keyOf takes cuzk's id of a circuit, or the service's name for its key.
func (c *cuzk) keyOf(ctx context.Context, id string) (*api.Key, error) {
	for _, circuit := range sector.Circuits() {
		if id == cuzkID(circuit) || id == circuit.String() {
			return c.front.key(ctx, circuit.String())
		}
	}
	return nil, invalid(fmt.Errorf("%.40q is not a circuit's id, such as porep-32g, snap-32g, wpost-32g or winning-32g", id))
}

func (c *cuzk) PreloadSRS(ctx context.Context, request *cuzkv1.PreloadSrsRequest) (*cuzkv1.PreloadSrsResponse, error) {
	key, err := c.keyOf(ctx, request.CircuitId)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	_, err = c.front.PreloadKey(ctx, &api.KeyRequest{Key: key.Name})
	return &cuzkv1.PreloadSrsResponse{AlreadyLoaded: len(key.Loaded) == len(key.Workers), LoadTimeMs: uint64(time.Since(start).Milliseconds())}, err
}

func (c *cuzk) EvictSRS(ctx context.Context, request *cuzkv1.EvictSrsRequest) (*cuzkv1.EvictSrsResponse, error) {
	key, err := c.keyOf(ctx, request.CircuitId)
	if err != nil {
		return nil, err
	}
	_, err = c.front.EvictKey(ctx, &api.KeyRequest{Key: key.Name})
	return &cuzkv1.EvictSrsResponse{WasLoaded: len(key.Loaded) > 0, FreedBytes: uint64(key.Size) * uint64(len(key.Loaded))}, err
}

func (c *cuzk) GetMetrics(context.Context, *cuzkv1.GetMetricsRequest) (*cuzkv1.GetMetricsResponse, error) {
	text, err := c.front.Metrics.Text()
	return &cuzkv1.GetMetricsResponse{PrometheusText: text}, err
}

// GetStatus gives each worker as one GPU. A guest learns of its own jobs, and of no other's work.
func (c *cuzk) GetStatus(ctx context.Context, _ *cuzkv1.GetStatusRequest) (*cuzkv1.GetStatusResponse, error) {
	status := &cuzkv1.GetStatusResponse{UptimeSeconds: uint64(time.Since(c.started).Seconds())}
	jobs, _, err := c.front.Queue.Unfinished(ctx, "", c.front.MaxJobs)
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(r *queue.Record) bool { return r.Content == nil || !mayFollow(ctx, r) })
	workers, queues, users := c.front.Roster.Workers(), map[string]*cuzkv1.QueueStatus{}, map[string]uint32{}
	for _, r := range jobs {
		kind := statusKind(r)
		if queues[kind] == nil {
			queues[kind] = &cuzkv1.QueueStatus{ProofKind: kind}
			status.Queues = append(status.Queues, queues[kind])
		}
		if view(r, workers).State == api.State_STATE_RUNNING {
			queues[kind].InProgress++
			users[r.Job.Key]++
		} else {
			queues[kind].Pending++
		}
	}
	if guestOf(ctx) != "" {
		return status, nil
	}
	status.TotalProofsCompleted, status.TotalProofsFailed = c.completed.Load(), c.failed.Load()
	for i, w := range workers {
		gpu := &cuzkv1.GPUStatus{Ordinal: uint32(i), Name: w.Device}
		if j := slices.IndexFunc(jobs, func(r *queue.Record) bool { return slices.Contains(w.Running, r.Job.Id) }); j >= 0 {
			gpu.CurrentJobId, gpu.CurrentProofKind = jobs[j].Job.Id, statusKind(jobs[j])
		}
		for _, pool := range w.Pools {
			switch pool.Name {
			case stage.VRAM.Name:
				gpu.VramTotalBytes, gpu.VramFreeBytes = uint64(pool.Size), uint64(max(pool.Size-pool.Used, 0))
			case stage.PinnedMemory.Name:
				status.PinnedMemoryBytes += uint64(pool.Used)
				status.PinnedMemoryLimitBytes += uint64(pool.Size)
			}
		}
		status.Gpus = append(status.Gpus, gpu)
	}
	known, err := c.front.ListKeys(ctx, nil)
	for _, key := range known.Keys {
		if circuit, ok := keys.CircuitOf(key.Name); ok && len(key.Loaded) > 0 {
			status.LoadedSrs = append(status.LoadedSrs, &cuzkv1.SRSStatus{CircuitId: cuzkID(circuit), SizeBytes: uint64(key.Size), RefCount: users[key.Name]})
		}
	}
	return status, err
}

func statusKind(r *queue.Record) string {
	circuit, _ := keys.CircuitOf(r.Job.Key)
	return cuzkKinds[circuit.Kind].status
}
