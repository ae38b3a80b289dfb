package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/wait"
)

// Nothing on these subjects is stored.
const (
	announceSubject = "provegraph.workers.announce"
	rollCallSubject = "provegraph.workers.call"
	orderSubject    = "provegraph.workers.order." // WORKER
)

const (
	// AnnounceEvery is how often a worker gives a sign of life.
	AnnounceEvery = time.Second
	forgetAfter   = 10 * AnnounceEvery
)

// A Post is a worker's line to the front ends.
type Post struct {
	conn          *nats.Conn
	describe      func() *api.Worker
	subscriptions []*nats.Subscription

	mu     sync.Mutex // keeps announcements in the order of what they describe
	closed bool
	orders sync.WaitGroup
	pages  [keyPages][]*api.Key // as last announced
	turn   int                  // the page that is repeated next
}

// Post makes a worker known. obey may take long, and is called on a goroutine
// for each order.
func (q *Queue) Post(id string, describe func() *api.Worker, obey func(*Order) error) (*Post, error) {
	p := &Post{conn: q.link.conn, describe: describe}
	calls, err := p.conn.Subscribe(rollCallSubject, func(*nats.Msg) { p.announce(true) })
	if err != nil {
		return nil, err
	}
	orders, err := p.conn.Subscribe(orderSubject+id, func(msg *nats.Msg) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.closed {
			p.orders.Go(func() { p.answer(msg, obey) })
		}
	})
	if err != nil {
		return nil, errors.Join(err, calls.Unsubscribe())
	}
	p.subscriptions = []*nats.Subscription{calls, orders}
	p.Announce()
	return p, nil
}

func (p *Post) answer(msg *nats.Msg, obey func(*Order) error) {
	var order Order
	var outcome Outcome
	err := proto.Unmarshal(msg.Data, &order)
	if err == nil {
		err = obey(&order)
	}
	if err != nil {
		outcome.Error = strings.ToValidUTF8(err.Error(), "\uFFFD")
	}
	p.Announce() // first, so that a front end has it when it gets the outcome
	p.send(msg.Reply, &outcome)
}

// Announce tells the front ends how the worker is now.
func (p *Post) Announce() { p.announce(false) }

// Thousands of keys do not fit one message. They are then divided into pages, and an
// announcement has those that have changed, and one more in case its message was lost.
const mostUnpaged, keyPages = 256, 64

func pageOf(key *api.Key) int { return int(crc32.ChecksumIEEE([]byte(key.Name)) % keyPages) }

func (p *Post) announce(everyPage bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	worker := p.describe()
	var pages [keyPages][]*api.Key
	for _, key := range worker.Keys {
		pages[pageOf(key)] = append(pages[pageOf(key)], key)
	}
	before := p.pages
	p.pages, p.turn = pages, (p.turn+1)%keyPages
	if len(worker.Keys) <= mostUnpaged {
		p.send(announceSubject, &Announcement{Worker: worker})
		return
	}
	same := func(x, y *api.Key) bool {
		return x.Name == y.Name && x.Digest == y.Digest && x.CalculatorDigest == y.CalculatorDigest &&
			x.CalculatorFileDigest == y.CalculatorFileDigest && len(x.Loaded) == len(y.Loaded)
	}
	for i, page := range pages {
		worker.Keys = page
		if everyPage || i == p.turn || !slices.EqualFunc(page, before[i], same) {
			p.send(announceSubject, &Announcement{Worker: worker, Page: uint32(i + 1)})
		}
	}
}

// send gives no guarantee: an announcement is repeated, and an order times out.
func (p *Post) send(subject string, message proto.Message) {
	if data, err := proto.Marshal(message); err == nil {
		_ = p.conn.Publish(subject, data)
	}
}

// Close waits for the orders under way, and says that the worker has left.
func (p *Post) Close() {
	for _, s := range p.subscriptions {
		_ = s.Unsubscribe()
	}
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.orders.Wait()
	p.send(announceSubject, &Announcement{Worker: &api.Worker{Id: p.describe().Id}, Leaving: true})
}

// A Roster is a front end's knowledge of the workers. It lasts as long as the link.
type Roster struct {
	conn *nats.Conn

	mu      sync.Mutex
	workers map[string]sighting
}

type sighting struct {
	worker *api.Worker
	at     time.Time
}

// Roster starts to listen for workers, and asks them to announce themselves.
func (q *Queue) Roster() (*Roster, error) {
	r := &Roster{conn: q.link.conn, workers: map[string]sighting{}}
	_, err := r.conn.Subscribe(announceSubject, func(msg *nats.Msg) {
		if a := new(Announcement); proto.Unmarshal(msg.Data, a) == nil && a.Worker != nil {
			r.Note(a)
		}
	})
	return r, cmp.Or(err, r.conn.Publish(rollCallSubject, nil))
}

// Note takes in an announcement.
func (r *Roster) Note(a *Announcement) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.Page > 0 {
		others := slices.Clone(r.workers[a.Worker.Id].worker.GetKeys())
		a.Worker.Keys = append(slices.DeleteFunc(others, func(key *api.Key) bool { return pageOf(key) == int(a.Page-1) }), a.Worker.Keys...)
	}
	r.workers[a.Worker.Id] = (sighting{a.Worker, time.Now()})
	if a.Leaving {
		delete(r.workers, a.Worker.Id)
	}
}

// Workers returns the live ones by id. They must not be changed.
func (r *Roster) Workers() []*api.Worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.workers, func(_ string, s sighting) bool { return time.Since(s.at) > forgetAfter })
	workers := make([]*api.Worker, 0, len(r.workers))
	for _, id := range slices.Sorted(maps.Keys(r.workers)) {
		workers = append(workers, r.workers[id].worker)
	}
	return workers
}

// Order waits until a worker has obeyed and the roster shows the effect, or until the worker is gone.
func (r *Roster) Order(ctx context.Context, id string, order *Order) error {
	data, err := proto.Marshal(order)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for slices.ContainsFunc(r.Workers(), func(w *api.Worker) bool { return w.Id == id }) {
			if !wait.Sleep(ctx, AnnounceEvery) {
				return
			}
		}
	}()
	msg, err := r.conn.RequestWithContext(ctx, orderSubject+id, data)
	if err != nil {
		return fmt.Errorf("%w: worker %s does not answer", ErrUnavailable, id)
	}
	var outcome Outcome
	if err := proto.Unmarshal(msg.Data, &outcome); err != nil {
		return err
	}
	// The announcement that came before the outcome may still be waiting for its turn.
	noted := make(chan struct{})
	if r.conn.Barrier(func() { close(noted) }) == nil {
		select {
		case <-noted:
		case <-ctx.Done():
		}
	}
	if outcome.Error != "" {
		return fmt.Errorf("worker %s: %s", id, outcome.Error)
	}
	return nil
}
