function mpc = pair
%{
A block comment.
%}
define_constants;
mpc.version = '2';
mpc.baseMVA = 2 * (30 + 20);
mpc.bus = [1 3 0 0 0 0 1 1 0 11 1 1.1 .9; 2, 1, 4e3, -1, 0, 0, 1, 1, 0, ...
  11, 1, 1.1, 0.9];
mpc.gen = [1 0 0 Inf -Inf 1 100 1 10 0];
mpc.branch = [1 2 0.5 sqrt(2) 0 0 0 0 0 0 1];
mpc.bus_name = {'a'; "b"};
volts = mpc.bus(1, BASE_KV) * 1e3;
mpc.branch(:, [BR_R BR_X]) = mpc.branch(:, 3:4) / (volts^2 / 1e8);
mpc.bus(2:end, PD) = mpc.bus(2:end, PD) .* cos(pi / 4) ./ 1e3;
