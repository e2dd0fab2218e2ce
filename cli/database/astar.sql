CREATE PROCEDURE {name}(
  IN source_label TEXT CHARACTER SET utf8mb4,
  IN target_label TEXT CHARACTER SET utf8mb4,
  OUT best_cost DOUBLE,
  OUT best_path LONGTEXT CHARACTER SET utf8mb4
)
  COMMENT 'The cheapest route by A*. Both results are NULL if there is none.'
  MODIFIES SQL DATA SQL SECURITY INVOKER
BEGIN
  -- Labels are compared byte by byte, whatever the table's collation.
  DECLARE start_node, goal_node, this_node, next_node VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
  DECLARE this_cost, next_cost, next_estimate, this_priority DOUBLE;
  DECLARE goal_x, goal_y, cost_per_unit DOUBLE DEFAULT 0;
  DECLARE expanded DOUBLE DEFAULT 1.79e308;
  DECLARE found, is_last BOOLEAN;
  DECLARE heap_size BIGINT UNSIGNED DEFAULT @@SESSION.max_heap_table_size;
  -- Unlike INSERT ... SELECT, a cursor locks no row of the network. Without CONCAT, MySQL would
  -- round the label to a DOUBLE before it looks for a BIGINT.
  DECLARE arcs_out CURSOR FOR
    SELECT arc.{to}, this_cost + arc.{cost}, {estimate}
    FROM {arcs} AS arc{head_join}
    WHERE arc.{from} = CONCAT(this_node) AND CONVERT(arc.{from} USING utf8mb4) COLLATE utf8mb4_bin = this_node;
  DECLARE CONTINUE HANDLER FOR NOT FOUND SET is_last = TRUE;

  SET start_node = RTRIM(source_label), goal_node = RTRIM(target_label), best_cost = NULL, best_path = NULL;
  SELECT EXISTS (SELECT 1 FROM {arcs} AS arc
    WHERE (arc.{cost} >= 0) IS NOT TRUE OR arc.{from} IS NULL OR arc.{to} IS NULL) INTO found;
  IF found THEN
    SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'an arc has a NULL, or a negative cost, which A* cannot take';
  END IF;
  SELECT EXISTS (SELECT 1 FROM {arcs} AS arc WHERE start_node IN (
    CONVERT(arc.{from} USING utf8mb4) COLLATE utf8mb4_bin, CONVERT(arc.{to} USING utf8mb4) COLLATE utf8mb4_bin
  )) AND EXISTS (SELECT 1 FROM {arcs} AS arc WHERE goal_node IN (
    CONVERT(arc.{from} USING utf8mb4) COLLATE utf8mb4_bin, CONVERT(arc.{to} USING utf8mb4) COLLATE utf8mb4_bin
  )) INTO found;
  IF NOT found THEN
    SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'the source or the target is no node of the network';
  END IF;
{aim}
  -- The queue also keeps the nodes that have been expanded, which sort last. The default limit
  -- on its size would hold only 30,000.
  DROP TEMPORARY TABLE IF EXISTS ferrowarp_queue;
  SET SESSION max_heap_table_size = GREATEST(heap_size, 1 << 30);
  CREATE TEMPORARY TABLE ferrowarp_queue (
    node VARBINARY(255) PRIMARY KEY,
    previous VARBINARY(255),
    spent DOUBLE NOT NULL,
    priority DOUBLE NOT NULL,
    KEY USING BTREE (priority)
  ) ENGINE = MEMORY;
  SET SESSION max_heap_table_size = heap_size;
  INSERT INTO ferrowarp_queue VALUES (start_node, NULL, 0, 0);

  search: LOOP
    SELECT node, spent, priority INTO this_node, this_cost, this_priority
      FROM ferrowarp_queue ORDER BY priority LIMIT 1;
    IF this_priority = expanded OR this_node = goal_node THEN
      LEAVE search;
    END IF;
    UPDATE ferrowarp_queue SET priority = expanded WHERE node = CAST(this_node AS BINARY);
    SET is_last = FALSE;
    OPEN arcs_out;
    relax: LOOP
      FETCH arcs_out INTO next_node, next_cost, next_estimate;
      IF is_last THEN
        LEAVE relax;
      END IF;
      INSERT INTO ferrowarp_queue VALUES (RTRIM(next_node), this_node, next_cost, next_cost + next_estimate)
      ON DUPLICATE KEY UPDATE
        previous = IF(next_cost < spent, CAST(this_node AS BINARY), previous),
        priority = IF(next_cost < spent, next_cost + next_estimate, priority),
        spent = LEAST(next_cost, spent);
    END LOOP;
    CLOSE arcs_out;
  END LOOP;

  IF this_priority < expanded THEN
    SET best_cost = this_cost, best_path = ']';
    WHILE this_node IS NOT NULL DO
      SET best_path = CONCAT(IF(this_node = start_node, '[', ','), JSON_QUOTE(this_node), best_path);
      SELECT previous INTO this_node FROM ferrowarp_queue WHERE node = CAST(this_node AS BINARY);
    END WHILE;
  END IF;
  DROP TEMPORARY TABLE ferrowarp_queue;
END
