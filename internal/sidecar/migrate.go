package sidecar

func (s *sidecar) wireMigrate() {}
