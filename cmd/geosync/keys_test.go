package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"geosync/internal/ops/keys"
	"geosync/policy/merge"
	"geosync/synchronizer/causal"
)

func TestGetSendsItsTokenWithTheRead(t *testing.T) {
	token := causal.NewToken("east", "/admin/policies/acme", []merge.Stamp{{Time: 1, Actor: "east"}}).String()
	routes := http.NewServeMux()
	routes.HandleFunc(keys.GetRoute.Path, func(w http.ResponseWriter, r *http.Request) {
		var get keys.Get
		err := json.NewDecoder(r.Body).Decode(&get)
		fmt.Fprintf(w, `{"document": {"waited": %t, "seconds": %v}}`, err == nil && get.Token != nil && *get.Token == token, get.TimeoutSeconds)
	})
	serveWest(t, routes)
	invoke(t, "get", "acme", "--cluster", "west", "--token", token, "--timeout", "7s").expect(t, exitOK, `"waited": true, "seconds": 7`)
	invoke(t, "get", "acme", "--cluster", "west").expect(t, exitOK, `"waited": false`)
	invoke(t, "get", "acme", "--cluster", "west", "--token", "cut").expect(t, exitUsage, "token")
}
