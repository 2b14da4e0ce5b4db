-- wrk's script: posts the lines of a file in turn.
--
-- Arguments: the file, the most requests to send (0 is no limit), each connection's pause between
-- requests in milliseconds, and the requests to offer each second (0 is as many as are taken).
-- A line may hold one placeholder, filled in for each request.

local ffi = require("ffi")
ffi.cdef([[
  struct timespec { long seconds; long nanoseconds; };
  int clock_gettime(int clock, struct timespec *now);
]])

local CLOCK_MONOTONIC = 1
local now = ffi.new("struct timespec")

local function now_us()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, now)
  return tonumber(now.seconds) * 1e6 + math.floor(tonumber(now.nanoseconds) / 1e3)
end

local function random_word()
  return bit.tohex(math.random(0, 0xffffffff))
end

-- Each gives as many bytes as its placeholder has, so that Content-Length stays true.
local FILLERS = {
  ["<-------- a random key -------->"] = function()
    return random_word() .. random_word() .. random_word() .. random_word()
  end,
  ["<-- the time -->"] = function()
    return string.format("%016.0f", now_us())
  end,
}

-- A function that gives the whole request, with all the formatting done beforehand.
local function prepare(body)
  local text = wrk.format("POST", nil, nil, body)
  for placeholder, fill in pairs(FILLERS) do
    local first, last = text:find(placeholder, 1, true)
    if first then
      local before, after = text:sub(1, first - 1), text:sub(last + 1)
      return function() return before .. fill() .. after end
    end
  end
  return function() return text end
end

local makers, sent, limit = {}, 0, 0

-- Each request has its own moment, so those that a stall held up are made good afterwards.
local function on_schedule(rate)
  local next_us = now_us()
  return function()
    next_us = next_us + 1e6 / rate
    return math.max(0, math.floor((next_us - now_us()) / 1000))
  end
end

function init(arguments)
  math.randomseed(now_us())
  wrk.headers["Content-Type"] = "application/json"
  for body in io.lines(arguments[1]) do
    makers[#makers + 1] = prepare(body)
  end
  limit = tonumber(arguments[2])
  local pause_ms, rate = tonumber(arguments[3]), tonumber(arguments[4])
  if pause_ms > 0 then
    delay = function() return math.random(1, 2 * pause_ms - 1) end
  elseif rate > 0 then
    delay = on_schedule(rate)
  end
  print(string.format("= started_us %.0f", now_us()))
end

function request()
  sent = sent + 1
  if sent == limit then
    wrk.thread:stop()
  end
  return makers[sent % #makers + 1]()
end

function done(summary, latency)
  local errors = summary.errors
  print("= accepted", summary.requests - errors.status)
  print("= errors", errors.connect + errors.read + errors.write + errors.status + errors.timeout)
  print("= duration_us", summary.duration)
  print("= p50_us", latency:percentile(50))
  print("= p99_us", latency:percentile(99))
end
