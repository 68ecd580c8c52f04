local pages = require "spec.support.pages"
local process = require "spec.support.process"

describe("the manual's chart", function()
  it("is drawn from the current table", function()
    local _, drawn = process.run "lua5.4 bench/chart.lua <docs/benchmarks.md"
    assert.equal(drawn, pages.read "docs/images/benchmarks.svg")
  end)
end)
