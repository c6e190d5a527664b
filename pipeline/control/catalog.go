package control

import (
	"context"
	"errors"

	"shoal/state"
)

// ErrCatalogChanged says that the catalog has been edited, so work that relied on it must start over.
var ErrCatalogChanged = errors.New("the catalog has changed")

// ErrWentBack says that the ledger knows of a promotion or an edit that the catalog has lost.
var ErrWentBack = errors.New("a failover or a restore of Redis has undone a promotion or an edit of the spec")

// Catalog reads and edits a pipeline's catalog, outwaiting an outage of Redis.
type Catalog struct {
	Store *state.Store
	Retry Retrier
}

// Read returns the catalog.
func (c Catalog) Read(ctx context.Context) (*state.Catalog, error) {
	return Get(ctx, c.Retry, "read the catalog", c.Store.Catalog)
}

// Edit applies edit atomically, as state.Store.EditCatalog does. An error from edit is returned as it is.
func (c Catalog) Edit(ctx context.Context, edit func(*state.Catalog) error) (*state.Catalog, error) {
	var catalog *state.Catalog
	var refusal error
	err := c.Retry.Do(ctx, "update the catalog", func() (err error) {
		catalog, err = c.Store.EditCatalog(ctx, func(catalog *state.Catalog) error {
			refusal = edit(catalog)
			return refusal
		})
		if refusal != nil {
			return nil
		}
		return err
	})
	if refusal != nil {
		return nil, refusal
	}
	return catalog, err
}
