package queue

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// settingsSubject is answered by every server, if the system account lends it to ours. Nothing
// else that a client can ask shows whether a server syncs.
const settingsSubject = "$SYS.REQ.SERVER.PING.VARZ"

// ErrUnsynced is wrapped by the error of [Link.CheckSyncing].
var ErrUnsynced = errors.New("does not sync each write, so a power cut can lose accepted jobs")

// CheckSyncing returns an error if one of the servers says that it does not sync each write.
func (l *Link) CheckSyncing() error {
	answers, err := l.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := l.conn.PublishRequest(settingsSubject, answers.Subject, nil); err != nil {
		return err
	}
	for heard, servers := 0, 1; heard < servers; {
		msg, err := answers.NextMsg(2 * time.Second)
		if err != nil {
			l.log.Warn("cannot learn whether every NATS server has sync_interval: always", "answers", heard, "asked", settingsSubject)
			break
		}
		var answer struct {
			Server server.ServerInfo `json:"server"`
			Data   struct {
				JetStream server.JetStreamVarz `json:"jetstream"`
			} `json:"data"`
		}
		if err := json.Unmarshal(msg.Data, &answer); err != nil {
			return fmt.Errorf("the answer to %s: %w", settingsSubject, err)
		}
		js := answer.Data.JetStream
		if js.Config == nil {
			continue // it stores nothing
		}
		if !js.Config.SyncAlways && answer.Server.Cluster == l.conn.ConnectedClusterName() {
			return fmt.Errorf("the NATS server %q %w", answer.Server.Name, ErrUnsynced)
		}
		if size := l.storeSize.Load(); size == 0 || js.Config.MaxStore < size {
			l.storeSize.Store(js.Config.MaxStore)
		}
		heard++
		if js.Meta != nil {
			servers = max(servers, js.Meta.Size)
		}
	}
	return nil
}
