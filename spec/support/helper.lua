-- Runs before the spec files, so that the module is loaded once and outlives busted's insulation of each file.
package.cpath = package.cpath .. ";./build/?.so"

require("spec.support.switches").reset()
