package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"shoal/internal/retry"
	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/state"
)

// checkSoleDeployment refuses to start beside processes that run this pipeline on another Redis. The two would
// publish corrections of each other for ever. Such processes work on a generation that this Redis does not know, or
// leave no pulse in it. So do this deployment's own for a moment after Redis has lost it, and a killed one until its
// session ends.
func (a *Admin) checkSoleDeployment(ctx context.Context, topics []string) error {
	// A process that is killed while it rejoins stays for a second session.
	patience := 2*a.Kafka.Client.SessionTimeout() + control.DrainTime
	first, err := control.Get(ctx, a.Retry, "read the pulse", a.Store.LastPulse)
	if err != nil {
		return err
	}
	// The pauses are added up, since time in which this process was frozen or cut off proves nothing.
	for waited := time.Duration(0); ; waited += control.CatalogPace {
		pulse, err := control.Get(ctx, a.Retry, "read the pulse", a.Store.LastPulse)
		if err != nil {
			return err
		}
		inUse := !pulse.Equal(first) || time.Since(pulse) < 2*state.PulsePace
		generation, host, err := a.foreignWorker(ctx, topics, inUse)
		if err != nil || generation == "" {
			return err
		}
		if waited > patience {
			return fmt.Errorf("pipeline %s is already running with another Redis (host %s works on its generation %s); "+
				"use that Redis, stop those processes, or give this pipeline another name", a.Pipeline, host, generation)
		}
		if err := retry.Sleep(ctx, control.CatalogPace); err != nil {
			return err
		}
	}
}

// foreignWorker finds a process that works on a generation which the catalog lacks or, unless this Redis is in use,
// on any.
func (a *Admin) foreignWorker(ctx context.Context, topics []string, inUse bool) (generation, host string, err error) {
	catalog, err := a.Catalog.Read(ctx)
	if errors.Is(err, state.ErrNoPipeline) {
		catalog = &state.Catalog{}
	} else if err != nil {
		return "", "", err
	}
	for _, topic := range topics {
		generation, ok := topology.GenerationOfShards(a.Pipeline, topic)
		if !ok || inUse && catalog.Generations[generation] != nil {
			continue
		}
		members, err := a.Kafka.Members(ctx, topology.WorkerGroup(a.Pipeline, generation))
		if err != nil {
			return "", "", err
		}
		if len(members) > 0 {
			return generation, members[0].Host, nil
		}
	}
	return "", "", nil
}
