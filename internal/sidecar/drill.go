package sidecar

func (s *sidecar) wireDrill() {}
