// Package service is the proving daemon: a front end that takes jobs and a worker
// that proves them, with a durable queue between the two.
//
//	s, err := service.Start(ctx, service.Options{Keys: "keys", Data: "data"})
//	defer s.Shutdown(context.Background())
//	c, err := client.New(s.URL(), client.Options{})
//
// # Life cycle
//
// [Start] checks the settings, opens the queue and the device, and returns once
// the service is ready. [Service.Reload] changes the graph under it, and
// [Service.Shutdown] drains it. A job that was accepted outlives all of these, and
// a crash, and ends exactly once.
//
// With [Options.Data] the queue is embedded. With [Options.NATS], any number of
// processes share one, each as a front end, a worker or both.
package service
