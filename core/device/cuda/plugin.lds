/* A plug-in keeps its own copy of everything that it shares with the program. */
{
  global: Berth*;
  local: *;
};
