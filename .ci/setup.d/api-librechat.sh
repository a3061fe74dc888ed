# shellcheck shell=bash
# LibreChat's client, in its newest and its older protocol. All its dependencies would take 600 MB,
# so it gets only those of its code tools, with the node-fetch that LibreChat gives it.
install_librechat_clients() {
	local dir=$TOOLS/librechat version
	npm install --prefix "$dir" --silent --ignore-scripts --no-audit --no-fund \
		@langchain/core@1.2.8 axios@1.23.0 dotenv@16.6.1 form-data@4.0.7 https-proxy-agent@7.0.7 node-fetch@2.7.0 \
		socks-proxy-agent@8.0.5 zod@3.25.67
	for version in 4.1.1 2.4.85; do
		if [ ! -d "$dir/$version" ]; then
			tar -xzf "$dir/$(npm pack --silent --pack-destination "$dir" "@librechat/agents@$version")" -C "$dir" \
				package/dist/cjs package/package.json
			mv "$dir/package" "$dir/$version"
		fi
	done
}
after_install install_librechat_clients
