# Runs beside a cluster: carries connections to the ports in @ARGV over standard input and output, to the harness.
#
# A frame is a connection's number, a letter and a counted text. R: the ports are open. O: a connection to the port in the
# text. D: data. E: no more data in this direction. It uses only what Debian's essential perl-base has.
use strict;
use warnings;
use IO::Select;
use IO::Socket::INET;
use Socket qw(IPPROTO_TCP TCP_NODELAY);

$SIG{PIPE} = 'IGNORE';
my @listeners = map { IO::Socket::INET->new(LocalPort => $_, Listen => 256, ReuseAddr => 1, Blocking => 0) or die "port $_: $!\n" } @ARGV;
my ($count, $heard, %links) = (0, '');

# This may block, since the harness always reads.
sub send_frame {
    my $frame = pack 'N a N/a*', @_;
    while (length $frame) {
        my $written = syswrite STDOUT, $frame or exit 1;
        substr $frame, 0, $written, '';
    }
}

sub take_frames {
    sysread STDIN, $heard, 1 << 16, length $heard or exit 0;
    while (length $heard >= 9 and length $heard >= 9 + unpack 'x5 N', $heard) {
        my ($number, $letter, $text) = unpack 'N a N/a*', $heard;
        substr $heard, 0, 9 + length $text, '';
        my $link = $links{$number} or next;
        $link->{unsent} .= $text;
        $link->{is_answered} = 1 if $letter eq 'E';
    }
}

sub accept_from {
    my ($listener) = @_;
    my $socket = $listener->accept or return;
    $socket->blocking(0);
    $socket->setsockopt(IPPROTO_TCP, TCP_NODELAY, 1);
    $links{ ++$count } = { socket => $socket, unsent => '' };
    send_frame $count, 'O', $listener->sockport;
}

sub serve {
    my ($number, $is_readable) = @_;
    my $link = $links{$number};
    if ($is_readable) {
        my $length = sysread $link->{socket}, my $text, 1 << 16;
        if    ($length)                        { send_frame $number, 'D', $text }
        elsif (defined $length or !$!{EAGAIN}) { send_frame $number, 'E', ''; $link->{has_asked} = 1 }
    }
    if (length $link->{unsent}) {
        my $written = syswrite $link->{socket}, $link->{unsent};
        # What a client that has gone would have got is dropped.
        substr $link->{unsent}, 0, $written // ($!{EAGAIN} ? 0 : length $link->{unsent}), '';
    }
    return if length $link->{unsent} or !$link->{is_answered};
    $link->{socket}->shutdown(1) unless $link->{is_shut}++;
    delete $links{$number} if $link->{has_asked};
}

send_frame 0, 'R', '';
while (1) {
    my $reading = IO::Select->new(\*STDIN, @listeners, map { $_->{socket} } grep { !$_->{has_asked} } values %links);
    my $writing = IO::Select->new(map { $_->{socket} } grep { length $_->{unsent} } values %links);
    my ($readable) = IO::Select::select($reading, $writing, undef);
    my %is_readable = map { (fileno($_) => 1) } @{ $readable // [] };
    take_frames if $is_readable{ fileno STDIN };
    serve $_, $is_readable{ fileno $links{$_}{socket} } for keys %links;
    accept_from $_ for grep { $is_readable{ fileno $_ } } @listeners;
}
