package admin

import "shoal/pipeline/lookups"

func (a *Admin) lookups() lookups.Servers {
	return lookups.Servers{Store: a.Store, Kafka: a.Kafka, Retry: a.Retry, Registry: a.Registry(), Log: a.Log}
}
