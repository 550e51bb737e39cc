package handlers

func (s *server) compareModels(r *request) (any, error) {
	body, err := s.readScoreBody(r, "")
	if err != nil {
		return nil, err
	}
	request, err := s.Scoring.ParseRequest("", body.Members)
	if err != nil {
		return nil, err
	}
	call, err := s.Scoring.PrepareComparison(r.Context(), r.reservation, request, body.Inputs)
	if err != nil {
		return nil, err
	}
	return call.Run(r.Context())
}
