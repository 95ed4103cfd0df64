"""Works out `${...}` for the decoder, which imports it when it meets the first one."""
