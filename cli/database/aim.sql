
  -- No arc costs less than this for its length, so the estimate is never too high. It is 0 if a
  -- node has no place.
  SELECT IF(COUNT(tail.{x} + tail.{y} + head.{x} + head.{y}) < COUNT(*), 0, (1 - 1e-9) * IFNULL(MIN(
      arc.{cost} / NULLIF(SQRT(POW(1e0 * head.{x} - tail.{x}, 2) + POW(1e0 * head.{y} - tail.{y}, 2)), 0)
    ), 0)) INTO cost_per_unit
    FROM {arcs} AS arc
    LEFT JOIN {nodes} AS tail ON tail.{id} = arc.{from}
    LEFT JOIN {nodes} AS head ON head.{id} = arc.{to};
  SELECT head.{x}, head.{y} INTO goal_x, goal_y FROM {nodes} AS head
    WHERE CONVERT(head.{id} USING utf8mb4) COLLATE utf8mb4_bin = goal_node LIMIT 1;
